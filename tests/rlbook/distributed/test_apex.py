"""Ape-X, with a learner and two actors. Chapter 23 tests that it balances the pole."""

import copy
import time

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

import rlbook
from gridworld import GridWorld
from rlbook.agents.apex import actor_epsilon
from rlbook.experience import Collector
from rlbook.experience.transitions import Outbox, TransitionReplay
from rlbook.schedules import Linear

RANKS = 3
SMALL = {"n_envs": 2, "learning_starts": 0, "hidden": (16,), "batch_size": 8}


class Signed(gymnasium.Env):
    """Observes the rank that it is on, and pays for action 0. It waits while the file `hold` exists."""

    observation_space, action_space = spaces.Discrete(RANKS), spaces.Discrete(2)

    def __init__(self, rank, hold=None):
        self.rank, self.hold = rank, hold

    def reset(self, *, seed=None, options=None):
        return self.rank, {}

    def step(self, action):
        while self.hold and self.hold.exists():
            time.sleep(0.01)
        return self.rank, float(action == 0), True, False, {}


def stored(agent, column):
    return agent.replay.columns[column][: len(agent.replay)].numpy().ravel()


def test_epsilons_run_from_the_first_to_its_eighth_power():
    assert [actor_epsilon(0.4, 7, k, 3) for k in range(3)] == pytest.approx(
        [0.4, 0.016191, 0.000655], abs=1e-6
    )
    assert actor_epsilon(0.4, 7, 0, 1) == 0.4


@pytest.mark.parametrize(("n_steps", "rows"), [(1, 3), (3, 1), (3, 2), (4, 7)])
def test_every_step_leaves_the_outbox_once_with_its_n_rewards(n_steps, rows):
    collector = Collector(gymnasium.make("CartPole-v1", max_episode_steps=14), n_envs=2)
    layout, rng = (collector.observations.space, collector.actions.space), np.random.default_rng(0)
    outbox = Outbox(2 * (rows + n_steps - 1), *layout, n_envs=2, n_steps=n_steps, gamma=0.5)
    replay, batches = TransitionReplay(1000, *layout), []
    for _ in range(84 // rows):
        batch = collector.collect(lambda obs: rng.integers(2, size=2), rows)
        batches.append(batch._replace(reward=torch.tensor(rng.random((rows, 2))).float()))
        sample = outbox.finish(batches[-1])
        replay.insert(sample, torch.ones(len(sample.reward)))
    obs, _, reward, next_obs, ended, cut = (torch.cat(x) for x in list(zip(*batches, strict=True))[:6])
    assert ended.any()
    assert (cut & ~ended).any()

    expected = {}
    for t, env in np.ndindex(84, 2):
        for k in range(min(n_steps, 84 - t)):
            if k == n_steps - 1 or ended[t + k, env] or cut[t + k, env]:
                total = sum(0.5**j * reward[t + j, env].item() for j in range(k + 1))
                discount = 0 if ended[t + k, env] else 0.5 ** (k + 1)
                expected[tuple(obs[t, env].tolist())] = [total, discount, *next_obs[t + k, env].tolist()]
                break
    drawn = replay.sample(5000)
    assert len(replay) == len(drawn.place.unique()) == len(expected)
    found = torch.column_stack([drawn.reward, drawn.discount, drawn.next_obs])
    np.testing.assert_allclose(found, [expected[tuple(row)] for row in drawn.obs.tolist()], atol=1e-6)


def test_a_loop_of_your_own_keeps_the_ends_of_its_episodes():
    agent = rlbook.ApeX("CartPole-v1", n_envs=1, gamma=0.5)
    for start in (0, 10):
        for t in range(start, start + 4):
            agent.observe(np.full(4, t / 100), 0, 1.0, np.full(4, (t + 1) / 100), t == start + 3, False)
    assert stored(agent, "reward").tolist() == [1.75, 1.75, 1.5, 1] * 2
    assert stored(agent, "discount").tolist() == [0.125, 0, 0, 0] * 2


def scene_first_priorities(ranks, _):
    agent = rlbook.ApeX(
        GridWorld("4x4"),
        seed=ranks.rank,
        learning_starts=10_000,
        priority_alpha=1,
        gamma=0.9,
        norm_reward=False,
    )
    agent.join(ranks).learn(300)
    if ranks.rank == 0:
        q = np.array([agent.q_values(state) for state in range(16)])
        obs, action, reward, after, discount = (
            stored(agent, name) for name in ("obs", "action", "reward", "next_obs", "discount")
        )
        return agent.replay.tree[: len(obs)], abs(reward + discount * q[after].max(axis=1) - q[obs, action])


def test_transitions_arrive_with_their_td_errors_as_priorities(on_ranks):
    priorities, errors = on_ranks(scene_first_priorities)[0]
    assert len(errors) > 250
    np.testing.assert_allclose(priorities, errors, atol=1e-5)


def scene_exploring(ranks, _):
    agent = rlbook.ApeX(Signed(ranks.rank), **SMALL, epsilon=0.8, epsilon_spread=4, learning_rate=0.01).join(
        ranks
    )
    agent.learn(callback=lambda agent: min(np.bincount(stored(agent, "obs"), minlength=3)[1:]) > 3000)
    return agent.q_values(1), agent.steps, len(agent.history), stored(agent, "obs"), stored(agent, "action")


def test_each_actor_explores_at_its_own_rate_and_all_end_with_the_learners_weights(on_ranks):
    (q, steps, episodes, actor, action), *actors = on_ranks(scene_exploring)
    assert q == pytest.approx([1, 0], abs=0.1)
    assert steps == episodes == len(action)
    for rank, epsilon in [(1, 0.8), (2, 0.8**5)]:
        assert action[actor == rank][-2000:].mean() == pytest.approx(epsilon / 2, abs=0.05)
    assert all((own[0].tolist(), *own[1:3]) == (q.tolist(), steps, episodes) for own in actors)


def scene_fetching(ranks, _):
    def staleness(fetch_every):
        agent = rlbook.ApeX(Signed(ranks.rank), **SMALL, fetch_every=fetch_every).join(ranks)
        agent.learn(2000)
        return agent.history["staleness"].values[-1] / max(1, agent.updates)

    return staleness(16), staleness(10**6)


def test_actors_fetch_weights_as_often_as_they_are_told(on_ranks):
    often, never = on_ranks(scene_fetching)[0]
    assert often < 0.25
    assert never > 0.75


def scene_stuck_actor(ranks, folder):
    (hold := folder / "hold").touch()
    agent = rlbook.ApeX(Signed(ranks.rank, hold if ranks.rank == 2 else None), **SMALL).join(ranks)

    def release(agent):
        if is_enough := agent.updates >= 200 and agent.steps >= 400:
            hold.unlink()
        return is_enough

    agent.learn(callback=release)
    return agent.updates, set(stored(agent, "obs"))


def test_an_actor_that_is_stuck_holds_up_neither_the_learner_nor_the_other_actor(on_ranks):
    updates, heard_from = on_ranks(scene_stuck_actor)[0]
    assert updates >= 200
    assert heard_from == {1}


def scene_failing_learner(ranks, _):
    agent = rlbook.ApeX(Signed(ranks.rank), **SMALL).join(ranks)
    with pytest.raises((ZeroDivisionError, rlbook.distributed.RankError)) as caught:
        agent.learn(5000, callback=lambda _: 1 / 0)
    return str(caught.value)


def test_actors_fail_with_their_learner(on_ranks):
    own, *others = on_ranks(scene_failing_learner)
    assert others == [f"the learner has stopped with ZeroDivisionError: {own}"] * 2


def scene_maze(ranks, _):
    env = GridWorld("4x4")
    settings = {"total_steps": 16_000, "learning_rate": Linear(3e-3, 0), "epsilon": 0.9, "target_every": 10}
    agent = rlbook.ApeX(env, **settings, n_steps=1, gamma=0.9, gradient_steps=8, dueling=False).join(ranks)
    agent.learn()
    return [agent.value(state) for state in np.flatnonzero(~env.model.terminal)]


def test_it_finds_the_exact_values(on_ranks):
    env = GridWorld("4x4")
    exact = rlbook.tabular.value_iteration(env, 0.9).values[~env.model.terminal]
    assert np.abs(on_ranks(scene_maze)[0] - exact).mean() < 0.03


def test_the_target_network_follows_the_count_of_updates():
    agent, copied = rlbook.ApeX("CartPole-v1", **SMALL, gradient_steps=1, target_every=3), []
    for _ in range(7):
        agent.learn(1)
        copied.append(all(map(torch.equal, agent.online.parameters(), agent.target.parameters())))
    assert (agent.updates, copied) == (7, [False, False, True, False, False, True, False])


def test_updates_are_still_counted_when_float32_can_count_no_higher():
    agent = rlbook.ApeX("CartPole-v1", learning_starts=32, batch_size=8, target_every=50)
    agent.learn(64)
    for state in agent.optimiser.state.values():
        state["step"].fill_(2**24)
    updates, target = agent.updates, copy.deepcopy(agent.target.state_dict())
    agent.learn(13 * 32)
    assert agent.updates == updates + 13 * 4
    assert not any(torch.equal(target[name], x) for name, x in agent.target.state_dict().items())
