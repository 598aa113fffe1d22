"""Our thin Adam against torch's plain one, and the steps of an update."""

import copy
import subprocess
import sys

import pytest
import torch
from torch import nn

import rlbook
from rlbook.nn import SquashedGaussian, mlp
from rlbook.nn.optimisers import Adam, descend


def loss_of(network, step):
    inputs = torch.randn(5, 3, generator=torch.Generator().manual_seed(step))
    return (network(inputs) - step % 7).square().mean()


def by_torch(network, optimiser, steps, longest):
    for step in steps:
        optimiser.zero_grad()
        loss_of(network, step).backward()
        nn.utils.clip_grad_norm_(network.parameters(), longest)
        optimiser.step()


@pytest.fixture
def pair():
    torch.manual_seed(0)
    network = mlp(3, 2, [8])
    network[0].bias.requires_grad_(False)
    return network, copy.deepcopy(network)


@pytest.mark.parametrize(("longest", "decay"), [(1e9, 0.0), (3.0, 0.1)])
def test_descending_is_torchs_clipping_and_adam(pair, longest, decay):
    ours, theirs = pair
    optimiser = Adam(ours.parameters(), 0.01, eps=1e-3, weight_decay=decay)
    for step in range(120):
        descend(optimiser, loss_of(ours, step), longest)
    by_torch(
        theirs, torch.optim.Adam(theirs.parameters(), 0.01, eps=1e-3, weight_decay=decay), range(120), longest
    )
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_it_carries_on_from_a_copy_of_torchs_state(pair):
    ours, theirs = pair
    original, optimiser = torch.optim.Adam(theirs.parameters(), 0.01), Adam(ours.parameters())
    by_torch(theirs, original, range(5), 3.0)
    ours.load_state_dict(theirs.state_dict())
    optimiser.load_state_dict(original.state_dict())
    for step in range(5, 10):
        descend(optimiser, loss_of(ours, step), 3.0)
    by_torch(theirs, original, range(5, 10), 3.0)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    with pytest.raises(ValueError, match="another number of parameters"):
        Adam(mlp(3, 2, []).parameters()).load_state_dict(original.state_dict())


def test_torch_carries_on_from_its_state(pair):
    ours, theirs = pair
    optimiser, other = Adam(ours.parameters(), 0.01), torch.optim.Adam(theirs.parameters())
    by_torch(ours, optimiser, range(5), 3.0)
    theirs.load_state_dict(ours.state_dict())
    other.load_state_dict(copy.deepcopy(optimiser.state_dict()))
    by_torch(ours, optimiser, range(5, 10), 3.0)
    by_torch(theirs, other, range(5, 10), 3.0)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_dead_units_average_never_becomes_subnormal():
    weight = nn.Parameter(torch.zeros(1))
    optimiser, seen = Adam([weight]), set()
    for step in range(1100):
        weight.grad = torch.full((1,), float(step == 0))
        optimiser.step()
        seen.add(optimiser.state[weight]["exp_avg"].item())
    assert min(seen - {0}) > torch.finfo().tiny


def test_learning_does_not_import_torchs_compiler():
    learning = "rlbook.PPO('CartPole-v1').learn(1); rlbook.A2C('CartPole-v1').learn(1)"
    script = f"import sys, rlbook; {learning}; print('torch._dynamo' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_a_network_of_your_own_learns_in_train_mode_and_acts_in_eval_mode():
    modes = set()

    class Noting(nn.Linear):
        def forward(self, features):
            modes.add((len(features), torch.is_grad_enabled(), self.training))
            return super().forward(features)

    agent = rlbook.DQN("CartPole-v1", network=lambda shape, size: Noting(*shape, size), dueling=True)
    agent.learn(600)
    assert {(64, True, True), (1, False, False)} <= modes
    assert not {(64, True, False), (1, False, True)} & modes


def test_a_squashed_draws_density_and_its_gradient_are_torchs():
    mean, log_std, noise = torch.randn(
        3, 6, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0)
    )
    inputs = mean.requires_grad_(), log_std.requires_grad_()
    action, ours = SquashedGaussian(mean, log_std).rsample_action(noise)
    draw = mean + log_std.exp() * noise
    slope = torch.distributions.TanhTransform().log_abs_det_jacobian(draw, draw.tanh())
    theirs = (torch.distributions.Normal(mean, log_std.exp()).log_prob(draw) - slope).sum(dim=1)
    torch.testing.assert_close((action, ours), (draw.tanh(), theirs))
    torch.testing.assert_close(*(torch.autograd.grad(x.sum(), inputs) for x in (ours, theirs)))
