"""`policy_module` against `act`, as it is and through torch.export."""

import copy
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch.utils._pytree import tree_leaves, tree_map

import rlbook
from rlbook.experience import SpaceError

TAXI = next(name for name in gymnasium.registry if name.startswith("Taxi-"))  # its version varies

BOX = spaces.Box(np.float32([-1, 10]), np.float32([3, 20]))
NESTED = spaces.Dict(
    a=spaces.Box(0, 255, (8, 8, 3), np.uint8), b=spaces.Tuple([spaces.Discrete(3, start=2), BOX])
)
MIXED = spaces.Dict(gear=spaces.MultiDiscrete([2, 3]), lights=spaces.MultiBinary(2), pedals=BOX)


class Noise(gymnasium.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = copy.deepcopy((observation_space, action_space))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {"action_mask": [1, 1, 1]}

    def step(self, action):
        reward, ends = self.np_random.normal(), self.np_random.random() < 0.2
        return self.observation_space.sample(), reward, ends, False, {"action_mask": [1, 1, 1]}


def samples(space, count=12):
    space = copy.deepcopy(space)
    space.seed(0)
    return [space.sample() for _ in range(count)]


def batched(values):
    return tree_map(lambda *parts: torch.as_tensor(np.array(parts)), *values)


def assert_same(found, wanted):
    for ours, theirs in zip(tree_leaves(found), tree_leaves(wanted), strict=True):
        torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)


def shaken(agent):
    """Trained a little, and given large weights so that its actions depend on what it sees."""
    agent.learn(40)
    generator = torch.Generator().manual_seed(0)
    for weight in agent.histograms().values():
        weight.data += 0.3 * torch.randn(weight.shape, generator=generator)
    return agent


@pytest.mark.parametrize(
    "pair",
    [(spaces.Box(-9, 9, (3,), np.float64), spaces.Discrete(7, start=-1)), (NESTED, MIXED)],
    ids=["flat", "nested"],
)
def test_the_module_plays_an_episode_as_act_does(make, variant, pair):
    actions = pair[1]
    if variant == "TD3":
        actions = spaces.Tuple([BOX, BOX]) if actions is MIXED else BOX
    try:
        agent = shaken(make(Noise(pair[0], actions)))
    except SpaceError:
        agent = shaken(make(Noise(pair[0], spaces.Discrete(7))))
    module, seen, played = agent.policy_module(), samples(pair[0]), []
    memory = torch.zeros(module.memory_size)
    for obs in (tree_map(torch.as_tensor, obs) for obs in seen):
        action, memory = module(obs, memory=memory) if module.memory_size else (module(obs), None)
        played.append(action)
    agent.reset()
    assert_same(batched(played), batched([agent.act(obs) for obs in seen]))


RUN_ALONE = """
import pathlib, sys, torch
from torch.utils._pytree import tree_leaves
sys.modules["rlbook"] = sys.modules["gridworld"] = sys.modules["gymnasium"] = None  # importing one now raises
for path in pathlib.Path().glob("*.pt2"):
    obs, extras = torch.load(path.with_suffix(".in"))
    torch.save(tree_leaves(torch.export.load(path).module()(obs, **extras)), path.with_suffix(".out"))
"""


def test_exported_policies_match_act_in_a_process_that_cannot_import_rlbook(tmp_path):
    choice = spaces.Discrete(3, start=5)
    agents = {
        "ppo": rlbook.PPO(Noise(BOX, BOX), norm_obs=True, n_steps=8),
        "ppo-masked": rlbook.PPO(Noise(BOX, choice), action_mask=True, n_steps=8),
        "ppo-lstm": rlbook.RecurrentPPO(Noise(BOX, MIXED), n_steps=8),
        "dqn": rlbook.DQN(Noise(NESTED, choice), action_mask=True, dueling=True),
        "c51": rlbook.C51(Noise(BOX, choice), obs_scale=(1, 10)),
        "iqn": rlbook.IQN(Noise(BOX, choice), cvar_level=0.5),
        "fqf": rlbook.FQF(Noise(BOX, choice)),
        "bdq": rlbook.BDQ(Noise(BOX, MIXED)),
        "sac": rlbook.SAC(Noise(BOX, MIXED), obs_scale=(3, 20)),
        "td3": rlbook.TD3(Noise(BOX, BOX), obs_scale=(3, 20)),
        "pqn": rlbook.PQN(Noise(NESTED, choice), action_mask=True, n_steps=5),
        "iql": rlbook.IQL(
            Noise(BOX, MIXED), rlbook.Demonstrations.record(Noise(BOX, MIXED), lambda _: samples(MIXED)[0], 2)
        ),
        "sac-lstm": rlbook.RecurrentSAC(Noise(BOX, BOX), obs_scale=(3, 20)),
    }
    masks, wanted = 1 - torch.eye(3, dtype=torch.int8).repeat(4, 1), {}
    for name, agent in agents.items():
        module, seen, actions = shaken(agent).policy_module(), samples(agent.observation_space), []
        extras = {"mask": masks} if agent.config.action_mask else {}
        extras |= {"memory": torch.zeros(12, module.memory_size)} if module.memory_size else {}
        few, few_extras = tree_map(lambda x: x[:2].clone(), (batched(seen), extras))
        any_batch = torch.export.ShapesCollection()
        for tensor in tree_leaves((few, few_extras)):
            any_batch[tensor] = {0: torch.export.Dim.DYNAMIC}
        program = torch.export.export(module, (few,), few_extras, dynamic_shapes=any_batch)
        torch.export.save(program, tmp_path / f"{name}.pt2")
        torch.save((batched(seen), extras), tmp_path / f"{name}.in")
        for obs, mask in zip(seen, masks.numpy(), strict=True):
            agent.reset()
            actions.append(agent.act(obs, mask=mask if "mask" in extras else None))
        wanted[name] = tree_leaves(batched(actions))
    subprocess.run([sys.executable, "-c", RUN_ALONE], cwd=tmp_path, check=True)
    for name, actions in wanted.items():
        assert_same(torch.load(tmp_path / f"{name}.out")[: len(actions)], actions)


def test_the_module_is_a_frozen_copy_of_the_actor_alone():
    agent, obs = rlbook.SAC("Pendulum-v1", learning_starts=8, batch_size=4), torch.tensor([0.6, 0.8, 1.0])
    module = agent.policy_module()
    before = module(obs)
    agent.learn(20)
    assert module(obs) == before != agent.policy_module()(obs)
    assert not before.requires_grad
    assert [p.shape for p in module.parameters()] == [p.shape for p in agent.actor.parameters()]


def test_missing_or_misshapen_inputs_are_named():
    with pytest.raises(ValueError, match=r"\['B', 4\], not \[2, 3\]"):
        rlbook.DQN("CartPole-v1").policy_module()(torch.zeros(2, 3))
    with pytest.raises(ValueError, match="needs mask="):
        rlbook.DQN(TAXI, action_mask=True).policy_module()(torch.tensor(0))
    for mask in (torch.zeros(2, 6), torch.ones(6, 2, dtype=torch.bool)):
        with pytest.raises(ValueError, match=r"integer tensor of shape \[2, 6\]"):
            rlbook.DQN(TAXI, action_mask=True).policy_module()(torch.tensor([0, 1]), mask)
    with pytest.raises(ValueError, match="memory="):
        rlbook.RecurrentPPO("CartPole-v1").policy_module()(torch.zeros(4))
