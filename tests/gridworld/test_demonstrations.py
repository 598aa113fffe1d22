import json

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from gridworld import GridWorld, demonstrations
from gridworld.demonstrations import Demonstrations

LINE = GridWorld.from_text("S.G")
# Format 1, written by hand as its documentation describes. Every later version must read it.
FILE = {
    "format": 1,
    "spaces": json.dumps({"obs": "Discrete(3)", "action": "Discrete(4)"}),
    "obs": [0, 1, 0],
    "action": [1, 1, 1],
    "reward": [-0.1, 1, -0.1],
    "next_obs": [1, 2, 1],
    "terminated": [False, True, False],
    "truncated": [False, False, True],
}


def test_format_1_reads_and_is_what_save_writes(tmp_path):
    np.savez(tmp_path / "by hand.npz", **FILE)
    shown = Demonstrations.load(tmp_path / "by hand.npz")
    shown.check(LINE)
    assert shown.returns.tolist() == pytest.approx([0.9, -0.1])
    unfinished = Demonstrations.from_steps(
        LINE.observation_space, LINE.action_space, [(0, 1, -0.1, 1, False, False)]
    )
    (Demonstrations.record(LINE, lambda obs: 1, episodes=1) + unfinished).save(tmp_path / "new" / "saved")
    with np.load(tmp_path / "new" / "saved", allow_pickle=False) as file:
        assert {name: file[name].tolist() for name in file} == FILE


def test_an_env_that_reuses_its_array_is_copied():
    class Counter(gymnasium.Env):
        observation_space, action_space = spaces.Dict(n=spaces.Box(0, 9)), spaces.Discrete(1)

        def reset(self, seed=None, options=None):
            self.obs = {"n": np.zeros(1)}
            return self.obs, {}

        def step(self, action):
            self.obs["n"] += 1
            return self.obs, 0, self.obs["n"][0] == 2, False, {}

    columns = Demonstrations.record(Counter(), lambda obs: 0, episodes=1).columns
    assert (columns["obs/n"].tolist(), columns["next_obs/n"].tolist()) == ([[0], [1]], [[1], [2]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "has format 2"),
        ({"format": None}, "no array named 'format'"),
        ({"reward": None}, "the arrays must be"),
        ({"action": [1, 1]}, r"3 rewards, but action has shape \(2,\)"),
        ({"reward": [0, np.nan, 0]}, "reward must hold finite numbers"),
        ({"reward": [[0], [1], [0]]}, "one entry a step"),
        ({"obs": np.array([{}, {}, {}])}, "allow_pickle"),
        ({"truncated": [0, 0, 0]}, "last step must be"),
        ({"terminated": [0, 0, 0]}, "step 1 ends no episode"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(change, message, tmp_path):
    np.savez(tmp_path / "bad.npz", **{name: x for name, x in (FILE | change).items() if x is not None})
    with pytest.raises(ValueError, match=f"bad.npz cannot be read as demonstrations: .*{message}"):
        Demonstrations.load(tmp_path / "bad.npz")


def test_a_file_cut_short_or_too_large_is_refused(tmp_path, monkeypatch):
    np.savez(path := tmp_path / "file.npz", **FILE)
    monkeypatch.setattr(demonstrations, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="more than the limit"):
        Demonstrations.load(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match="not a zip file"):
        Demonstrations.load(path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    shown = Demonstrations.record(LINE, lambda obs: 1, episodes=1)
    shown.save(path := tmp_path / "file.npz")
    monkeypatch.setattr(np, "savez_compressed", lambda file, **arrays: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        (shown + shown).save(path)
    assert (len(Demonstrations.load(path)), list(tmp_path.iterdir())) == (2, [path])


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (GridWorld("4x4"), r"obs is Discrete\(3\), but the environment has Discrete\(16\)"),
        (GridWorld.from_text("S.G", obs="xy"), r"has Box\(\[2\]\)"),
        (GridWorld.from_text("S.G", actions="turn-forward-jump"), r"action is Discrete\(4\), but .* none"),
        (GridWorld.from_text("S#G"), "action 1 leads from state 0 to 1"),
        (gymnasium.make("gridworld/GridWorld-v0", text="S.G", rewards="rich"), "pays 1, with terminated"),
    ],
)
def test_steps_from_another_env_are_refused(env, message):
    with pytest.raises(ValueError, match=message):
        Demonstrations.record(LINE, lambda obs: 1).check(env)


def test_a_wrapper_may_change_what_the_table_says():
    doubled = gymnasium.wrappers.TransformReward(LINE, lambda reward: 2 * reward)
    shown = Demonstrations.record(doubled, lambda obs: 1, episodes=1)
    shown.check(doubled)
    assert shown.returns.tolist() == pytest.approx([1.8])


def test_steps_are_copied_as_they_come_and_a_policy_cannot_spoil_them():
    def steps(now):
        for _ in range(3):
            before = now.copy()
            now += 1
            yield before, 0, 0.0, now, False, False

    shown = Demonstrations.from_steps(spaces.Box(0, 9), spaces.Discrete(1), steps(np.zeros(1)))
    assert shown.columns["next_obs"].tolist() == [[1], [2], [3]]
    shown = Demonstrations.record(
        lambda: GridWorld.from_text("S.G", obs="onehot"), lambda obs: obs.fill(0) or 1, 1
    )
    assert shown.columns["obs"].tolist() == [[1, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("obs", "action", "message"), [([1, 2], 0, "each obs must have shape"), (0, 77, "is 77")]
)
def test_steps_outside_their_spaces_are_refused(obs, action, message):
    with pytest.raises(ValueError, match=message):
        Demonstrations.from_steps(
            LINE.observation_space, LINE.action_space, [(obs, action, 0, obs, True, False)]
        )


def test_another_map_is_noticed_through_a_time_limit():
    with pytest.raises(ValueError, match="cannot happen here"):
        Demonstrations.record(LINE, lambda obs: 1, 1).check(
            gymnasium.wrappers.TimeLimit(GridWorld.from_text("SG."), 9)
        )


@pytest.mark.parametrize("actions", ["compass", "turn-forward-jump"])
@pytest.mark.parametrize("obs", ["index", "onehot", "xy", "image", "window"])
def test_another_map_is_noticed_whatever_is_observed(obs, actions):
    env, other = (
        GridWorld.from_text(text, obs=obs, actions=actions, slip=0.2) for text in ("S..\n..G", "S#.\n..G")
    )
    env.action_space.seed(0)
    shown = Demonstrations.record(env, lambda _: env.action_space.sample(), episodes=5)
    shown.check(env)
    with pytest.raises(ValueError, match="cannot happen here"):
        shown.check(other)


def test_values_outside_a_box_are_refused_but_for_rounding():
    box = spaces.Box(0, 0.3, (1,))

    def shown(obs, action):
        return Demonstrations.from_steps(box, box, [([0.0], [action], 0, [obs], True, False)])

    shown(0.3 + 1e-7, 0.0).check_spaces(box, box)
    for obs, action, name in [(30.0, 0.0, "next_obs holds 30"), (0.0, -1.0, "action holds -1")]:
        with pytest.raises(ValueError, match=name):
            shown(obs, action).check_spaces(box, box)
