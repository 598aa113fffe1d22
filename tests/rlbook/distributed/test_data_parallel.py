"""PPO on two ranks, against PPO in one process."""

import copy
import signal
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from torch import nn

import rlbook
from gridworld import GridWorld
from rlbook.distributed import ALONE
from rlbook.experience import Batch
from rlbook.spaces.trees import tree_map

RANKS = 2
SMALL = {"n_envs": 2, "n_steps": 16, "n_epochs": 3, "hidden": (16,)}
EVERYTHING = {"ent_coef": 0.01, "clip_range_vf": 0.1}


def state(agent):
    """Weights and running statistics, as one vector."""
    modules = [part for part in agent.parts().values() if isinstance(part, nn.Module)]
    return torch.cat([x.double().ravel() for module in modules for x in module.state_dict().values()])


def same_data(ranks, env, **settings):
    """The largest gap from one process that has all the data, how far that moved, and its counts of updates."""
    settings = SMALL | EVERYTHING | settings
    whole = rlbook.PPO(env, **settings | {"n_envs": 4, "batch_size": 64})
    half = rlbook.PPO(env, **settings | {"batch_size": 32}).join(ranks)
    start, updates = state(whole), []
    for _ in range(3):
        with whole.random.own_torch_state():
            batch, _ = whole.collect()
        batch.reward[:, 2:] *= 3  # so that the ranks' own statistics are far from the shared ones
        own = Batch(*(tree_map(lambda x: x.chunk(2, dim=1)[ranks.rank], field) for field in batch))
        updates.append((whole.measure_and_learn(batch)["updates"], half.measure_and_learn(own)["updates"]))
    return (state(whole) - state(half)).abs().max(), (state(whole) - start).abs().median(), updates


def scene_same_data(ranks, _):
    return [same_data(ranks, env) for env in ("CartPole-v1", "Pendulum-v1")]


def test_an_update_on_two_ranks_is_the_update_on_all_their_data(on_ranks):
    for results in on_ranks(scene_same_data):
        for gap, movement, _ in results:
            assert gap < 1e-5
            assert movement > 1e-3


def scene_early_stop(ranks, _):
    return same_data(ranks, "CartPole-v1", n_epochs=30, target_kl=1e-3)


def test_they_stop_early_where_one_process_would(on_ranks):
    for gap, _, updates in on_ranks(scene_early_stop):
        assert gap < 1e-5
        assert all(whole == half < 30 for whole, half in updates)


def scene_learning(ranks, folder):
    agent = rlbook.PPO.preset("CartPole-v1", seed=ranks.rank, gamma=0.98 - ranks.rank / 2, n_envs=4).join(
        ranks
    )
    agent.learn(checkpoint=folder / f"{ranks.rank}.pt")
    return agent, folder


def test_two_ranks_balance_the_pole_and_rank_0_saves_for_one_process(on_ranks):
    (first, folder), (second, _) = on_ranks(scene_learning)
    assert torch.equal(state(first), state(second))
    assert (first.config, first.history.episodes) == (second.config, second.history.episodes)
    assert first.history["loss"].values.tolist() == second.history["loss"].values.tolist()
    assert [file.name for file in folder.glob("*.pt")] == ["0.pt"]
    loaded = rlbook.load(folder / "0.pt")
    assert loaded.steps == loaded.config.total_steps
    assert rlbook.evaluate(loaded, episodes=20).mean() >= 475
    assert (np.diff(loaded.history.steps) >= 0).all()
    assert 0 <= loaded.steps - loaded.history.lengths.sum() < 8 * 500  # all but the episodes under way


def scene_seeds(ranks, folder):
    def first_sights(agent):
        with agent.random.own_torch_state():
            return agent.collect()[0].obs[0].tolist(), torch.rand(()).item()

    agent = rlbook.PPO("CartPole-v1", **SMALL).join(ranks)
    fresh = first_sights(agent)
    agent.learn(1, checkpoint=folder / "agent.pt")
    again = first_sights(rlbook.PPO("CartPole-v1", **SMALL).join(ranks))
    return fresh, first_sights(rlbook.load(folder / "agent.pt").join(ranks)), again


def test_each_rank_has_its_own_seeds_which_are_new_after_loading(on_ranks):
    runs = on_ranks(scene_seeds)
    assert all(fresh == again for fresh, _, again in runs)
    draws = [draw for fresh, loaded, _ in runs for draw in (fresh, loaded)]
    assert len({str(obs) for obs, _ in draws}) == len({noise for _, noise in draws}) == 4


class HalfUsed(nn.Module):
    def __init__(self, in_shape, out_size):
        super().__init__()
        self.used, self.unused = nn.Linear(in_shape[0], out_size), nn.Linear(1, 1)

    def forward(self, features):
        return self.used(features)


def scene_uneven(ranks, _):
    env = partial(gymnasium.make, "CartPole-v1", max_episode_steps=(2, 500)[ranks.rank])
    recurrent = rlbook.RecurrentPPO(env, **SMALL, batch_size=2).join(ranks)
    masked = rlbook.PPO(GridWorld("4x4"), **SMALL, network=HalfUsed).join(ranks)
    before = [state(agent) for agent in (recurrent, masked)]
    recurrent.learn(200), masked.learn(episodes=3)
    return before, [state(agent) for agent in (recurrent, masked)]


def test_weights_stay_identical_with_unequal_sequences_or_a_network_of_your_own(on_ranks):
    (before, first), (_, second) = on_ranks(scene_uneven)
    assert all(map(torch.equal, first, second))
    assert not any(map(torch.equal, first, before))


def scene_stopping(ranks, folder):
    agent = rlbook.PPO("CartPole-v1", **SMALL).join(ranks)
    agent.learn(callback=lambda agent: ranks.rank == 1 and agent.steps >= 128)
    asked = agent.steps
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        agent.learn(
            checkpoint=folder / "agent.pt",
            callback=lambda _: signal.raise_signal(signal.SIGINT) if ranks.rank == 1 else None,
        )
    return asked, agent.steps, rlbook.load(folder / "agent.pt").steps


def test_a_callback_or_ctrl_c_on_one_rank_stops_both(on_ranks):
    assert on_ranks(scene_stopping) == ((128, 192, 192),) * 2


def scene_mistakes(ranks, folder):
    agent, messages = rlbook.PPO("CartPole-v1", **SMALL).join(ranks), []
    agent.save(path := folder / f"{ranks.rank}.pt")
    for mistake in (
        lambda: agent.learn(100 + ranks.rank),
        lambda: agent.restore(path),
        lambda: rlbook.DQN("CartPole-v1").join(ranks),
        lambda: (rlbook.PPO, rlbook.ApeX)[ranks.rank]("CartPole-v1").join(ranks),
    ):
        with pytest.raises(ValueError, match="rank") as error:
            mistake()
        messages.append(str(error.value))
    return messages, copy.deepcopy(agent).ranks


def test_mistakes_are_refused_on_every_rank_and_a_copy_is_alone(on_ranks):
    for (lengths, restoring, dqn, kinds), of_copy in on_ranks(scene_mistakes):
        assert "same length of run" in lengths
        assert "restore an agent before" in restoring
        assert "DQN cannot train on several ranks" in dqn
        assert "rank 0 has PPO, and rank 1 ApeX" in kinds
        assert of_copy == ALONE


def test_joining_nobody_changes_nothing():
    with rlbook.distributed.connect() as ranks:
        plain, joined = rlbook.PPO("CartPole-v1", **SMALL), rlbook.PPO("CartPole-v1", **SMALL).join(ranks)
        plain.learn(64), joined.learn(64)
    assert torch.equal(state(plain), state(joined))
