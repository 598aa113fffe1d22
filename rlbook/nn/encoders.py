"""An MLP for vectors, a CNN for images, and one stream for each part of a Dict or Tuple."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import nn

Shape = tuple[int, ...]


def mlp(in_size: int, out_size: int, hidden: Sequence[int] = (64, 64)) -> nn.Sequential:
    """Make linear layers with ReLUs between them, from [B, in_size] to [B, out_size]."""
    layers: list[nn.Module] = []
    for before, after in pairwise([in_size, *hidden, out_size]):
        layers += [nn.Linear(before, after), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def cnn(in_shape: Shape, out_size: int, hidden: Sequence[int] = (64,)) -> nn.Sequential:
    """Make convolutions that halve an image down to 8 pixels a side, then an MLP: [B, C, H, W] to [B, out_size]."""
    channels, height, width = in_shape
    layers: list[nn.Module] = []
    while not layers or max(height, width) > 8:
        filters = 32 if layers else 16
        layers += [nn.Conv2d(channels, filters, 3, stride=2, padding=1), nn.ReLU()]
        channels = filters
        height = (height + 1) // 2
        width = (width + 1) // 2
    return nn.Sequential(*layers, nn.Flatten(), mlp(channels * height * width, out_size, hidden))


class Streams(nn.Module):
    """Encodes each part of an observation on its own, and joins them in an MLP: a dict to [B, out_size]."""

    def __init__(
        self, in_shapes: Mapping[str, Shape], out_size: int, hidden: Sequence[int] = (64, 64)
    ) -> None:
        super().__init__()
        self.names = sorted(in_shapes)
        width = hidden[0] if hidden else 64
        self.streams = nn.ModuleList(network_for(in_shapes[name], width, ()) for name in self.names)
        self.head = mlp(width * len(self.names), out_size, hidden[1:])

    def forward(self, features: Mapping[str, torch.Tensor]) -> torch.Tensor:
        parts = [stream(features[name]) for name, stream in zip(self.names, self.streams, strict=True)]
        return self.head(torch.cat(parts, dim=-1).relu())


def network_for(
    in_shape: Shape | Mapping[str, Shape], out_size: int, hidden: Sequence[int] = (64, 64)
) -> nn.Module:
    """Make the network that suits a `Converter.feature_shape`."""
    if isinstance(in_shape, Mapping):
        return Streams(in_shape, out_size, hidden)
    return cnn(in_shape, out_size, hidden) if len(in_shape) == 3 else mlp(in_shape[0], out_size, hidden)


def start_orthogonal(network: nn.Module, last_gain: float) -> None:
    """Give the linear and convolutional layers orthogonal weights, of size `last_gain` in the last, and no bias."""
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Linear | nn.Conv2d)]
    for layer in layers:
        # A ReLU halves the mean square of what passes through it, which a gain of √2 makes up for.
        nn.init.orthogonal_(layer.weight, last_gain if layer is layers[-1] else 2**0.5)  # type: ignore
        nn.init.zeros_(layer.bias)  # type: ignore


def add_layer_norm(network: nn.Module) -> None:
    """Normalise the input of each ReLU, in a network that `network_for` has made."""
    if isinstance(network, Streams):  # whose ReLU comes after the streams have been joined
        for stream in network.streams:
            add_layer_norm(stream)
            *_, last = (layer for layer in stream.modules() if isinstance(layer, nn.Linear))
            stream.append(_norm_after(last))  # type: ignore
        add_layer_norm(network.head)
    elif isinstance(network, nn.Sequential):
        for index, layer in reversed(list(enumerate(network))):
            add_layer_norm(layer)
            if isinstance(layer, nn.ReLU):
                network.insert(index, _norm_after(network[index - 1]))


def _norm_after(layer: Any) -> nn.Module:
    """Make the layer normalisation for a linear layer's units, or for all of a convolution's channels and pixels."""
    if isinstance(layer, nn.Conv2d):
        return nn.GroupNorm(1, layer.out_channels, device=layer.weight.device)
    return nn.LayerNorm(layer.out_features, device=layer.weight.device)
