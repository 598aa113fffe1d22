"""Workers see what the caller sees."""

import importlib
import os
import sys
import threading
from functools import partial

import gymnasium
import pytest
from gymnasium.envs.registration import EnvSpec

import rlbook
from rlbook.training import Workers

SHOP = """
import threading
import gymnasium, numpy as np

PRICE, MISSING, OFFERS = 1, object(), {"rebate": 0}
LOCK, RNG = threading.Lock(), np.random.default_rng()

def tax(rate=MISSING, offers=OFFERS):
    return offers["rebate"] if rate is MISSING else None

class Shop(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    tip = 0

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, PRICE + self.tip + tax(), True, False, {}
"""
PAID = -7 + 100 + 0.5


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A module of the user's, changed after it was imported."""
    (tmp_path / "shop.py").write_text(SHOP)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(gymnasium.registry, "Shop-v0", EnvSpec("Shop-v0", "shop:Shop"))
    module = importlib.import_module("shop")
    module.PRICE, module.Shop.tip, module.OFFERS["rebate"] = -7, 100, 0.5
    yield module
    del sys.modules["shop"]


@pytest.mark.parametrize("kind", [partial(rlbook.A3C, n_workers=2), partial(rlbook.A2C, env_workers=1)])
def test_an_agent_s_workers_see_assignments_to_a_module(shop, kind):
    agent = kind("Shop-v0")
    assert set(agent.learn(20).returns) == {PAID}
    agent.close()


def test_workers_that_are_used_again_follow_each_change(shop, tmp_path, monkeypatch):
    def takings(seed):
        return shop.Shop().step(0)[1]

    def spoil(seed):
        shop.PRICE = 1000
        return shop.RNG.random()

    assert rlbook.run_seeds(takings, range(2)) == [PAID] * 2
    assert len(set(rlbook.run_seeds(spoil, range(4)))) == 4
    shop.tax = lambda: 0
    assert rlbook.sweep(takings, {}, range(4), tmp_path / "sweep").values().tolist() == [93] * 4
    for value in ("a", "b"):
        monkeypatch.setenv("SHOP_TOWN", value)
        assert rlbook.run_seeds(lambda _: os.environ.get("SHOP_TOWN"), range(2)) == [value] * 2


def test_workers_run_the_code_that_the_caller_imported_and_not_a_later_edit(shop, tmp_path):
    (tmp_path / "shop.py").write_text(SHOP.replace("PRICE + self.tip", "1000 * PRICE"))
    with Workers([lambda parent, _: parent.send(shop.Shop().step(0)[1])]) as workers:
        assert workers.wait_for(0) == PAID


def test_an_env_that_cannot_be_pickled_is_named_when_it_is_used(monkeypatch):
    spec = EnvSpec("Locked-v0", "gridworld:GridWorld", kwargs={"lock": threading.Lock()})
    monkeypatch.setitem(gymnasium.registry, "Locked-v0", spec)
    with pytest.raises(ValueError, match=r"Locked-v0 cannot be pickled.*lock"):
        rlbook.run_seeds(lambda _: gymnasium.make("Locked-v0"), [0])
