import pytest
import torch
from torch import nn

import rlbook


def test_a_summary_gives_each_layer_s_shapes_and_count():
    lines = [
        " ".join(line.split()) for line in rlbook.DQN("CartPole-v1", hidden=(10,)).summary().splitlines()
    ]
    assert "actions: Discrete(2)" in lines
    assert "online.0 Linear [1, 4] [1, 10] 50" in lines
    assert "online.2 Linear [1, 10] [1, 2] 22" in lines
    assert lines[-1] == "72 parameters are learned, and 72 are frozen or in target networks"


def test_it_counts_what_the_optimisers_hold_and_disturbs_nothing(make, cart_pole):
    agent, state = make(cart_pole), torch.get_rng_state()
    optimisers = [part for part in agent.parts().values() if hasattr(part, "param_groups")]
    count = sum(
        map(torch.numel, {p for x in optimisers for group in x.param_groups for p in group["params"]})
    )
    summary = agent.summary()
    assert f"\n{count:,} parameters are learned" in summary
    assert all("[" in line for line in summary.splitlines() if " Linear " in line)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        (
            [nn.Linear(4, 8), nn.Sequential(nn.ReLU(), nn.Linear(9, 2))],
            r"network\.1\.1, a Linear\(in_features=9.* expects shape \[2, 9\], but got \[2, 8\]",
        ),
        (
            [nn.Linear(4, 3), nn.Tanh()],
            r"must give shape \[2, 2\], not \[2, 3\], which comes from network\.0",
        ),
        ([nn.Linear(4, 2), nn.Flatten(0)], r"not \[4\], which comes from network\.1, a Flatten"),
        ([nn.Unflatten(1, (3, 3))], r"network\.0, a Unflatten.* cannot take shape \[2, 4\]"),
        ([nn.LSTM(4, 2)], "not a tuple"),
    ],
)
def test_a_network_that_does_not_fit_is_told_where(layers, message):
    with pytest.raises(ValueError, match=message):
        rlbook.DQN("CartPole-v1", network=lambda shape, size: nn.Sequential(*layers))


def test_the_critic_is_named_when_it_is_at_fault():
    with pytest.raises(ValueError, match=r"value_network must give shape \[2, 1\]"):
        rlbook.PPO("CartPole-v1", value_network=lambda shape, size: nn.Linear(4, 2))
