"""The first stage of every policy, which turns packed observations into what a network reads."""

import torch
from torch import Tensor, nn

from rlbook.nn.normalisers import ObservationNormaliser
from rlbook.spaces.converter import Converter
from rlbook.spaces.trees import Tree


class Features(nn.Module):
    """Maps packed observations [..., *shape] to float features [..., *feature_shape].

    Args:
        converter: The Converter for the observation space.
        scale: One divisor for each feature of a vector, or none.

    Attributes:
        normaliser: Running statistics that standardise the observations first, or None.
    """

    scale: Tensor | None

    def __init__(self, converter: Converter, scale: tuple[float, ...] = ()) -> None:
        super().__init__()
        if scale and converter.feature_shape != (len(scale),):
            raise ValueError(
                f"obs_scale has {len(scale)} entries, but features have shape {converter.feature_shape}"
            )
        self.converter = converter
        self.normaliser: ObservationNormaliser | None = None
        self.register_buffer("scale", torch.tensor(scale) if scale else None, persistent=False)

    def forward(self, obs: Tree) -> Tree:
        if self.normaliser is not None:
            obs = self.normaliser(obs)
        features = self.converter.features(obs)
        return features if self.scale is None else features / self.scale
