"""Checkpoints that an earlier release wrote. An archive is never regenerated: a new format gets a new one.

format_1.zip has each agent on CartPole. format_1_spaces.zip has other spaces, normalisers and saved replay, with
what each agent answered to three observations, and the next sample that its buffer gave.
"""

import json
from pathlib import Path
from zipfile import ZipFile

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

import rlbook

CARTPOLE = Path(__file__).with_name("format_1.zip")
SPACES = Path(__file__).with_name("format_1_spaces.zip")
with ZipFile(CARTPOLE) as archive:
    SAVED = json.loads(archive.read("steps_and_values.json"))
with ZipFile(SPACES) as archive:
    ANSWERS = json.loads(archive.read("answers.json"))


class Noise(gymnasium.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 1.0, False, False, {}

    def action_masks(self):
        return [1, 0, 1]


def extracted(archive, name, folder):
    with ZipFile(archive) as opened:
        return opened.extract(f"{name}.pt", folder)


def numbers(action):
    parts = [action[key] for key in sorted(action)] if isinstance(action, dict) else [action]
    return np.concatenate([np.ravel(part) for part in parts])


def assert_answers_as_it_did(agent, name):
    mask = {"mask": [1, 0, 1]} if agent.config.action_mask else {}
    agent.reset()
    for asked in ANSWERS[name]["asked"]:
        assert agent.value(asked["obs"], **mask) == pytest.approx(asked["value"], abs=1e-4)
        assert numbers(agent.act(asked["obs"], **mask)) == pytest.approx(
            numbers(asked["action"]), rel=1e-4, abs=1e-4
        )


@pytest.mark.parametrize("name", SAVED)
def test_each_agent_s_format_1_gives_the_same_value_and_learns_on(name, tmp_path):
    agent = rlbook.load(extracted(CARTPOLE, name, tmp_path))
    steps, value = SAVED[name]
    assert (type(agent).__name__, agent.steps) == (name, steps)
    assert agent.value([0.1, -0.2, 0.03, 0.4]) == pytest.approx(value, abs=1e-4)
    assert agent.learn(20)["loss"].steps[-1] > steps


@pytest.mark.parametrize("name", ANSWERS)
def test_format_1_in_other_spaces_answers_as_it_did_and_again_once_saved_anew(name, tmp_path):
    path, saved = extracted(SPACES, name, tmp_path), ANSWERS[name]
    for _ in range(2):
        agent = rlbook.load(path)
        agent.save(path, replay=True)
        assert (type(agent).__name__, agent.steps) == (saved["agent"], saved["steps"])
        assert_answers_as_it_did(agent, name)
        if "updates" in saved:
            assert agent.updates == saved["updates"]
        if "replay" in saved:
            sample = agent.replay.sample(4)
            assert len(agent.replay) == saved["replay"]["length"]
            assert sample.reward.tolist() == pytest.approx(saved["replay"]["reward"])
            assert sample.weight.tolist() == pytest.approx(saved["replay"]["weight"])


@pytest.mark.parametrize("name", ANSWERS)
def test_format_1_in_other_spaces_learns_on_in_its_environment(name, tmp_path):
    path = extracted(SPACES, name, tmp_path)
    alone = rlbook.load(path)
    largest = np.finfo(np.float32).max
    actions = spaces.Box(-largest, largest, (2,)) if name.startswith("largest_bounds") else alone.action_space
    agent = rlbook.load(path, env=lambda: Noise(alone.observation_space, actions))
    assert_answers_as_it_did(agent, name)
    assert agent.learn(20)["loss"].steps[-1] > ANSWERS[name]["steps"]


@pytest.mark.parametrize("name", SAVED)
def test_a_subclass_may_have_a_network_that_format_1_left_out_but_not_one_that_it_named_otherwise(
    name, tmp_path
):
    class Extended(getattr(rlbook, name)):
        def build(self):
            super().build()
            self.bonus = torch.nn.Linear(1, 1)

    path = extracted(CARTPOLE, name, tmp_path)
    contents = torch.load(path) | {"custom": True}
    torch.save(contents, path)
    agent = Extended("CartPole-v1").restore(path)
    assert agent.value([0.1, -0.2, 0.03, 0.4]) == pytest.approx(SAVED[name][1], abs=1e-4)
    contents["parts"]["curiosity"] = agent.bonus.state_dict()
    torch.save(contents, path)
    with pytest.raises(ValueError, match=r"no part 'bonus', but only .*curiosity"):
        agent.restore(path)
