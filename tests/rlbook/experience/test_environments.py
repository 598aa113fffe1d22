"""The environment that learns is the one that the user gave."""

import copy
import itertools
import threading

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces, wrappers
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import EzPickle

import rlbook
from gridworld import GridWorld

QUICK = {"learning_starts": 8, "batch_size": 4, "hidden": (8,)}


class Engine:
    """Like a native physics engine, it has settings and cannot be pickled."""

    def __init__(self, table):
        self.table, self.native = table, {"lock": threading.Lock(), "friction": 0.5}

    friction = property(lambda self: self.native["friction"], lambda self, x: self.native.update(friction=x))


class Falling(gymnasium.Env, EzPickle):
    """Pays its gravity, plus the first number in a table that it shares with its engine."""

    observation_space, action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(2)

    def __init__(self, gravity=-10.0):
        EzPickle.__init__(self, gravity)
        self.gravity, self.table = gravity, np.zeros(1)
        self.engine = Engine(self.table)

    def reset(self, *, seed=None, options=None):
        return np.zeros(2, np.float32), {}

    def step(self, action):
        assert self.engine.table is self.table
        return np.zeros(2, np.float32), self.gravity + self.table[0], True, False, {}


def edited():
    env = wrappers.TimeLimit(Falling(), 5)
    env.unwrapped.gravity = -3.0
    env.unwrapped.table[0] = 0.5
    return env


@pytest.mark.parametrize("env_workers", [0, 1])
def test_edits_reach_training_and_evaluation(env_workers):
    agent = rlbook.DQN(edited(), env_workers=env_workers, **QUICK)
    assert set(agent.learn(8).returns) == {-2.5}
    agent.close()
    assert rlbook.evaluate(agent, episodes=1) == [-2.5]


def test_edits_reach_the_workers_of_run_seeds_and_come_back():
    env = edited()
    ((paid, returned),) = rlbook.run_seeds(lambda _: (env.unwrapped.step(0)[1], env), [0])
    assert (paid, returned.unwrapped.step(0)[1]) == (-2.5, -2.5)


def test_what_a_copy_cannot_keep_is_refused():
    env = Falling()
    env.engine.friction = 0.9
    with pytest.raises(TypeError, match=r"engine\.friction.*pass a function"):
        rlbook.DQN(env)

    class Connected(Falling):
        handles = itertools.count()

        def __init__(self, gravity=-10.0):
            super().__init__(gravity)
            self.client = next(self.handles)

    with pytest.raises(TypeError, match=r"client of its own.*pass a function"):
        rlbook.DQN(Connected())


def test_a_copy_keeps_its_id_and_so_its_preset():
    env = Falling()
    env.spec = EnvSpec("CartPole-v1")
    assert rlbook.PPO.preset(env).config.total_steps == rlbook.PPO.preset("CartPole-v1").config.total_steps


@pytest.mark.parametrize("used", [False, True])
@pytest.mark.parametrize(("name", "engine"), [("Hopper-v5", "mujoco"), ("LunarLander-v3", "Box2D")])
def test_the_real_simulators_keep_their_gravity(name, engine, used):
    pytest.importorskip(engine)
    env = gymnasium.make(name)

    def after_five_steps(world):
        world.reset(seed=0)
        return [world.step(np.zeros(3) if engine == "mujoco" else 0)[0] for _ in range(5)][-1]

    usual = after_five_steps(env if used else gymnasium.make(name))
    assert after_five_steps(rlbook.PPO.preset(env).make_env()) == pytest.approx(usual)
    if engine == "mujoco":
        env.unwrapped.model.opt.gravity[2] = -3
    else:
        env.unwrapped.gravity = -3
    copied = after_five_steps(rlbook.PPO(env).make_env())
    assert copied == pytest.approx(after_five_steps(env))
    assert copied != pytest.approx(usual)


def test_a_copy_draws_its_own_frames():
    world = wrappers.AddRenderObservation(GridWorld("2x2", render_mode="rgb_array"))
    world.reset()
    twin = rlbook.DQN(world, buffer_size=10).make_env()
    first, second = twin.reset()[0], twin.step(2)[0]
    assert not np.array_equal(first, second)
    assert np.array_equal(second, world.step(2)[0])


@pytest.mark.parametrize("holder", ["lambda r: env.state", "lambda r, e=env: e.state", "lambda r: state()"])
def test_a_wrapper_s_function_that_names_the_env_sees_the_copy(holder):
    scope = {"env": GridWorld.from_text("S..G")}
    exec("def state(): return env.state", scope)
    paying = wrappers.TransformReward(scope["env"], eval(holder, scope))
    assert rlbook.evaluate(lambda obs: 1, paying, episodes=1) == [1 + 2 + 3]


@pytest.mark.parametrize("wrapper", [wrappers.NormalizeObservation, wrappers.NormalizeReward])
def test_running_statistics_in_a_wrapper_are_refused_and_frozen_ones_are_taken(wrapper):
    env = wrapper(gymnasium.make("CartPole-v1"))
    for source in (env, lambda: copy.deepcopy(env)):
        with pytest.raises(ValueError, match=f"{wrapper.__name__}.*norm_obs"):
            rlbook.PPO(source)
    env.update_running_mean = False
    assert rlbook.DQN(env, **QUICK).learn(episodes=1)


def test_one_shared_instance_serves_until_something_would_disturb_its_episode():
    env = gymnasium.make("CartPole-v1")
    agent = rlbook.DQN(lambda: env, **QUICK)
    with pytest.raises(ValueError, match="same environment twice"):
        agent.learn(200, eval_every=8)
    agent.learn(4)
    rlbook.evaluate(agent, episodes=1)
    with pytest.raises(ValueError, match="same environment twice"):
        agent.learn(4)
    assert len(agent.replay) == 4


def space_agent(space, **settings):
    return rlbook.DQN((space, spaces.Discrete(2)), buffer_size=4, **settings)


@pytest.mark.parametrize(
    ("shape", "dtype", "high", "axes"),
    [
        ((8, 8, 12), np.uint8, 1, (2, 0, 1)),
        ((12, 8, 8), np.uint8, 1, (0, 1, 2)),
        ((7, 7, 20), np.uint8, 255, (2, 0, 1)),
        ((2, 3, 3), np.uint8, 1, (0, 1, 2)),
        ((3, 24, 3), np.uint8, 255, (2, 0, 1)),
        ((4, 20, 16), np.uint8, 255, (0, 1, 2)),
        ((4, 84, 84), np.float32, 1, (0, 1, 2)),
        ((6, 6, 9), np.int64, 1, (2, 0, 1)),
        ((4, 84, 84, 1), np.uint8, 255, (0, 1, 2)),
    ],
)
def test_an_image_s_channels_are_found(shape, dtype, high, axes):
    space = spaces.Box(0, high, shape, dtype, seed=0)
    agent, obs = space_agent(space), space.sample()
    planes = obs.reshape(shape[:3]).transpose(axes) / high
    assert agent.features(agent.observations.pack([obs]))[0].numpy() == pytest.approx(planes)
    convolution = next(x for x in agent.online.modules() if isinstance(x, torch.nn.Conv2d))
    assert convolution.in_channels == len(planes)
    assert agent.policy_module()(torch.from_numpy(obs)) == agent.act(obs)


def test_readings_stay_flat_and_the_layout_can_be_chosen():
    readings = spaces.Box(0, np.ones((4, 5, 3), np.float32) * np.float32([1, 50, 200]))
    assert space_agent(readings).observations.feature_shape == (60,)
    board = spaces.Box(0, 1, (4, 4, 10), np.uint8)
    for layout, shape in [("flat", (160,)), ("channels_first", (4, 4, 10))]:
        assert space_agent(board, obs_layout=layout).observations.feature_shape == shape
    with pytest.raises(ValueError, match="is no image"):
        space_agent(spaces.Box(0, 1, (3,)), obs_layout="channels_last")


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_a_type_s_largest_number_is_no_bound(dtype):
    largest = np.iinfo(dtype).max if dtype is np.int32 else np.finfo(np.float32).max
    pair = spaces.Box(-1, 1, (2,)), spaces.Box(-largest, largest, (3,), dtype)
    assert np.abs(rlbook.PPO(pair).act(np.ones(2), greedy=False)).max() < 10
    for kind in (rlbook.SAC, rlbook.BDQ):
        with pytest.raises(ValueError, match="bounds"):
            kind(pair)


@pytest.mark.filterwarnings("error")
def test_a_reward_may_be_an_array_of_one_and_anything_else_is_named():
    def paying(reward):
        return wrappers.TransformReward(GridWorld.from_text("SG", max_steps=1), lambda _: reward)

    users = [
        lambda env: rlbook.evaluate(lambda obs: 1, env, episodes=1)[0],
        lambda env: rlbook.Demonstrations.record(env, lambda obs: 1, 1).returns[0],
        lambda env: rlbook.tabular.q_learning(env, episodes=1).returns[0, 0],
    ]
    for use in users:
        assert use(paying(np.ones(1))) == 1
        for wrong in (None, np.ones(2)):
            with pytest.raises(TypeError, match="a reward must be one number"):
                use(paying(wrong))


def test_a_multi_agent_game_and_a_part_that_cannot_be_used_are_named():
    class Game:
        possible_agents = ("player_0", "player_1")
        reset = step = print

    with pytest.raises(TypeError, match="multi-agent"):
        rlbook.PPO(Game())
    with pytest.raises(ValueError, match=r"'mission'.*FilterObservation"):
        space_agent(spaces.Dict({"direction": spaces.Discrete(4), "mission": spaces.Text(20)}))
