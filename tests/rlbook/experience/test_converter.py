import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from rlbook.experience import Converter, SpaceError
from rlbook.nn import network_for
from rlbook.training.plain_spaces import space_from_plain, space_to_plain

SPACES = [
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([[2, 3], [2, 2]], start=[[1, 0], [-5, 0]]),
    spaces.MultiBinary([2, 3]),
    spaces.MultiBinary(4),
    spaces.Box(-2, 5, (2, 3), np.float64),
    spaces.Box(-np.inf, np.inf, (2,)),
    spaces.Box(0, 9, (), np.int64),
    spaces.Box(0, 255, (20, 11, 3), np.uint8),
    spaces.Box(0, 255, (4, 9, 10), np.uint8),
    spaces.Box(0, 255, (5, 6), np.uint8),
    spaces.Dict(
        [
            ("z", spaces.Discrete(2)),
            ("a.b", spaces.Tuple([spaces.Box(0, 255, (4, 4, 3), np.uint8), spaces.Box(0, 1)])),
        ]
    ),
]


@pytest.mark.parametrize("is_action", [False, True])
@pytest.mark.parametrize("space", SPACES, ids=str)
def test_samples_survive_the_round_trip_and_feed_a_network(space, is_action):
    space.seed(0)
    converter, samples = Converter(space, is_action), [space.sample() for _ in range(5)]
    packed = converter.pack(samples)
    for sample, back in zip(samples, converter.unpack(packed), strict=True):
        assert back in space
        assert data_equivalence(spaces.flatten(space, back), spaces.flatten(space, sample))
    assert network_for(converter.feature_shape, 7)(converter.features(packed)).shape == (5, 7)
    assert space_from_plain(space_to_plain(space)) == space


def test_choices_count_from_zero_inside_and_are_one_hot():
    assert Converter(SPACES[0]).unpack(torch.arange(3)) == [-1, 0, 1]
    converter = Converter(SPACES[1])
    assert converter.features(converter.pack([[[2, 1], [-5, 1]]])).tolist() == [[0, 1, 0, 1, 0, 1, 0, 0, 1]]


def test_actions_are_scaled_and_clipped_and_keep_their_dtype():
    inside, beyond = Converter(spaces.Box(0, 4, (1,), np.float64), is_action=True).unpack(
        torch.tensor([[np.tanh(1)], [7]])
    )
    assert (inside.item(), inside.dtype, beyond.item()) == (pytest.approx(3.523188), np.float64, 4)


def test_images_are_stored_as_bytes_and_seen_from_0_to_1_channels_first():
    converter, image = Converter(SPACES[7]), np.zeros((20, 11, 3), np.uint8)
    image[5, 6, 2] = 255
    packed = converter.pack([image])
    features = converter.features(packed)
    assert (packed.dtype, features.dtype, features.shape) == (torch.uint8, torch.float32, (1, 3, 20, 11))
    assert features[0, 2, 5, 6] == features.sum() == 1
    assert Converter(SPACES[4]).pack([np.ones((2, 3))]).dtype == torch.float32


def test_key_order_means_nothing():
    parts = [("b", spaces.Box(0, 9)), ("a", spaces.Box(0, 9))]
    one, other = Converter(spaces.Dict(parts)), Converter(spaces.Dict(parts[::-1]))
    network = network_for(one.feature_shape, 2)
    first, second = one.pack([{"a": [1], "b": [2]}]), other.pack([{"b": [2], "a": [1]}])
    assert list(first.items()) == list(second.items()) == [("a", 1), ("b", 2)]
    assert torch.equal(network(first), network(second))


@pytest.mark.parametrize(
    ("space", "sample", "message"),
    [
        (0, 2, "not within"),
        (0, 0.5, "not within"),
        (5, [1, 2, 3], r"shape \(2,\)"),
        (10, {"z": 0}, "no part 'a.b/0'"),
    ],
)
def test_a_sample_outside_its_space_is_refused(space, sample, message):
    with pytest.raises(ValueError, match=message):
        Converter(SPACES[space]).pack([sample])


def test_an_unsupported_space_is_refused():
    with pytest.raises(SpaceError, match="Text"):
        Converter(spaces.Tuple([spaces.Text(5)]))


def test_values_that_would_be_silently_changed_are_refused():
    with pytest.raises(ValueError, match="whole numbers from 0 to 255"):
        Converter(SPACES[9]).pack([np.full((5, 6), 0.9)])
    for action in (0.7, 3, -1):
        with pytest.raises(ValueError, match="whole numbers from 0"):
            Converter(SPACES[0]).unpack(torch.tensor([action]))
    with pytest.raises(SpaceError, match="stack of colour frames"):
        Converter(spaces.Box(0, 255, (4, 8, 8, 3), np.uint8))
