import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

import rlbook
from gridworld import GridWorld, run_episode
from rlbook import Demonstrations, tabular

MAZE, LINE = GridWorld("sparse-maze"), GridWorld.from_text("S...G", rewards={"step": 0})
RIGHT = Demonstrations.record(LINE, lambda obs: 1, episodes=1)
QUICK = {"hidden": (16,), "batch_size": 8, "pretraining_updates": 60}


def test_it_solves_the_sparse_maze_from_a_file_where_dqn_does_not(tmp_path):
    best = tabular.value_iteration(MAZE, 0.95).q.argmax(axis=1)
    Demonstrations.record(MAZE, lambda state: best[state], episodes=1).save(tmp_path / "route.npz")
    shown = rlbook.DQfD.preset(MAZE, demonstrations=tmp_path / "route.npz", total_steps=4000)
    alone = rlbook.DQN.preset(MAZE, total_steps=4000)
    shown.learn(), alone.learn()
    assert (len(run_episode(MAZE, shown.act).actions), run_episode(MAZE, alone.act).terminated) == (32, False)


def test_pretraining_takes_no_steps_and_finds_the_demonstrated_values():
    agent = rlbook.DQfD(
        LINE, RIGHT, gamma=0.5, n_steps=2, margin=0.1, pretraining_updates=400, learning_rate=2e-3
    )
    agent.pretrain()
    q = np.array([agent.q_values(state) for state in range(4)])
    assert q[:, 1] == pytest.approx([0.125, 0.25, 0.5, 1], abs=0.02)
    assert (q[:, [0, 2, 3]] < q[:, 1:2] - 0.09).all()
    assert agent.steps == 0


@pytest.mark.parametrize("prioritised", [False, True])
def test_demonstrations_keep_their_share_after_replay_has_wrapped(prioritised):
    agent = rlbook.DQfD(
        (LINE.observation_space, LINE.action_space),
        RIGHT,
        buffer_size=8,
        n_steps=2,
        gamma=0.5,
        prioritised=prioritised,
        **QUICK,
    )
    samples, loss = [], agent.loss
    agent.loss = lambda sample: samples.append(sample) or loss(sample)
    for _ in range(40):
        agent.observe(0, 3, -1.0, 0, True, False)
    assert [int(sample.is_shown.sum()) for sample in samples] == [8] * 60 + [2] * 10
    for one, two, is_shown, _ in samples:
        assert torch.equal(one.action == 1, is_shown)
        assert torch.equal(one.reward[is_shown], torch.tensor([0, 0, 0, 1.0])[one.obs[is_shown]])
        assert torch.equal(two.reward[is_shown], torch.tensor([0, 0, 0.5, 1])[one.obs[is_shown]])


def test_a_checkpoint_holds_the_demonstrations_and_resumes_pretraining(tmp_path):
    agent = rlbook.DQfD(LINE, RIGHT, **QUICK)
    agent.learn(8, callback=lambda agent: True, checkpoint=tmp_path / "agent.pt")
    loaded = rlbook.load(tmp_path / "agent.pt", env=LINE)
    assert loaded.pretraining_left == 10
    agent.learn(8), loaded.learn(8)
    assert loaded.value(0) == agent.value(0)
    assert (
        rlbook.load(tmp_path / "agent.pt", weight_decay=0.5).optimiser.param_groups[0]["weight_decay"] == 0.5
    )


def test_dict_observations_are_packed_as_the_collector_would():
    env = rlbook.envs.Recall(3)
    env = gymnasium.wrappers.TransformObservation(
        env,
        lambda x: {"b": x, "a": (1, -x)},
        spaces.Dict(
            b=env.observation_space,
            a=spaces.Tuple([spaces.Discrete(2, start=1), spaces.Box(-1, 1, env.observation_space.shape)]),
        ),
    )
    shown = Demonstrations.record(env, lambda obs: 0, episodes=2)
    stored = rlbook.DQfD(env, shown).demonstrated.replay.columns["obs"]
    assert (stored["b"].tolist(), stored["a/1"].tolist()) == (
        shown.columns["obs/b"].tolist(),
        (-stored["b"]).tolist(),
    )
    assert not stored["a/0"].any()


def test_missing_or_unfitting_demonstrations_are_refused():
    with pytest.raises(ValueError, match="needs demonstrations="):
        rlbook.DQfD(LINE).learn(8)
    with pytest.raises(ValueError, match=r"action is Discrete\(4\), but the environment has Discrete\(2\)"):
        rlbook.DQfD("CartPole-v1", RIGHT)
    with pytest.raises(ValueError, match="cannot happen here"):
        rlbook.DQfD(GridWorld.from_text("S...G"), RIGHT)
    pair = LINE.observation_space, LINE.action_space
    with pytest.raises(ValueError, match=r"an action is 7, which is not in Discrete\(4\)"):
        rlbook.DQfD(pair, Demonstrations.from_steps(*pair, [(0, 7, 0, 1, True, False)]))


def test_other_demonstrations_and_priorities_after_loading(tmp_path):
    rlbook.DQfD(LINE, RIGHT, **QUICK).save(tmp_path / "agent.pt")
    with pytest.warns(UserWarning, match="use_demonstrations"):
        rlbook.DQfD(LINE, RIGHT + RIGHT, **QUICK).restore(tmp_path / "agent.pt")
    agent = rlbook.load(tmp_path / "agent.pt", env=LINE, prioritised=True)
    assert agent.demonstrated.replay.tree[:4].tolist() == [1] * 4
    agent.use_demonstrations(RIGHT + RIGHT)
    assert len(agent.demonstrated.replay) == 8


def test_with_priorities_the_demonstrations_still_carry_their_share_of_the_weight():
    agent = rlbook.DQfD(LINE, RIGHT, prioritised=True, priority_beta=1, priority_alpha=1, **QUICK)
    agent.learn(40)
    agent.replay.update_priorities(torch.arange(40), torch.linspace(0.2, 2, 40))
    agent.demonstrated.replay.update_priorities(torch.arange(4), torch.full((4,), 3.0))
    samples = [agent.sample() for _ in range(400)]
    weights, is_shown = (torch.cat([getattr(x, name) for x in samples]) for name in ("weight", "is_shown"))
    assert weights[is_shown].sum() / weights.sum() == pytest.approx(0.25, abs=0.02)
    assert weights.max() == pytest.approx(1)
