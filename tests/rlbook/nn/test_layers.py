"""Memory, normalisers and RMSProp."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn, tensor

from rlbook.experience import Converter
from rlbook.nn import Recurrent, RMSprop, mlp
from rlbook.nn.normalisers import Moments, ObservationNormaliser, ReturnScale


def test_sequences_of_uneven_length_match_stepping_one_at_a_time():
    torch.manual_seed(0)
    network, features, memory = Recurrent(mlp(3, 4), 4, 2, 5), torch.randn(7, 3), torch.randn(7, 2, 2, 4)
    starts, stepped, state = tensor([1, 0, 1, 1, 0, 0, 0]).bool(), [], None
    for t in range(7):
        output, state = network.step(features[t, None], memory[t, None] if starts[t] else state)
        stepped.append(output)
    results = network(features, memory, starts), torch.cat(stepped)
    assert torch.allclose(*results, atol=1e-6)
    slopes = [torch.autograd.grad(result.square().mean(), network.lstm.weight_hh_l0)[0] for result in results]
    assert torch.allclose(*slopes, atol=1e-6)


def test_moments_match_numpy_however_the_rows_arrive():
    rows, moments = np.random.default_rng(0).normal([1e6, -3], [0.1, 5], (61, 2)), Moments((2,))
    for part in np.split(rows, [1, 20, 21]):
        moments.update(tensor(part))
    assert np.array([moments.mean, moments.variance]) == pytest.approx(np.array([rows.mean(0), rows.var(0)]))


def test_only_numbers_are_normalised():
    seen = {"x": tensor([[8.0], [12.0]]), "choice": tensor([0, 3])}
    normaliser = ObservationNormaliser(Converter(spaces.Dict(x=spaces.Box(0, 9), choice=spaces.Discrete(4))))
    normaliser.update(seen)
    result = normaliser({"x": tensor([[12.0], [1e9]]), "choice": tensor([3, 1])})
    assert (result["x"].tolist(), result["choice"].tolist()) == ([[1], [10]], [3, 1])


def test_discounted_sums_carry_over_rollouts_but_not_over_episodes():
    scale = ReturnScale(0.5)
    scale.update(torch.zeros(1, 1), tensor([[True]]))
    assert scale.size() == 1
    scale.update(tensor([[2.0]]), tensor([[False]]))
    scale.update(tensor([[2.0], [4.0]]), tensor([[True], [False]]))
    assert scale.size() == pytest.approx(np.sqrt(np.mean(np.square([0, 2, 3, 4]))))


def test_rmsprop_adds_its_epsilon_under_the_root():
    weight = nn.Parameter(torch.zeros(1))
    optimiser = RMSprop([weight], lr=0.5, decay=0.75, eps=5.0)
    for gradient in (4.0, -4.0):  # the mean square becomes 4, then 7
        weight.grad = tensor([gradient])
        optimiser.step()
    assert weight.item() == pytest.approx(-2 / 3 + 2 / 12**0.5)


def test_an_mlp_is_its_layers_in_turn_however_they_are_changed_or_watched():
    torch.manual_seed(0)
    network, inputs = mlp(3, 2, [5, 4]), torch.randn(6, 3)
    network.insert(0, nn.ReLU())
    network.insert(2, nn.Tanh())
    plain, before = nn.Sequential(*network), inputs.clone()
    results = [
        (y := f(inputs), *torch.autograd.grad(y.square().sum(), list(f.parameters())))
        for f in (network, plain)
    ]
    torch.testing.assert_close(*results, rtol=0, atol=0)
    assert torch.equal(inputs, before)

    seen = []
    network[4].register_forward_hook(lambda layer, given, output: seen.append(output))
    network(inputs)
    torch.testing.assert_close(seen, [plain[:4](inputs) @ plain[4].weight.T + plain[4].bias])
    assert seen[0].min() < 0
