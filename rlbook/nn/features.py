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
        normalise: Standardise the observed numbers, by running statistics.

    Attributes:
        normaliser: Those statistics, or None.
    """

    scale: Tensor | None

    def __init__(self, converter: Converter, scale: tuple[float, ...] = (), normalise: bool = False) -> None:
        super().__init__()
        if scale and converter.feature_shape != (len(scale),):
            raise ValueError(
                f"obs_scale has {len(scale)} entries, but features have shape {converter.feature_shape}"
            )
        if scale and normalise:
            raise ValueError("norm_obs finds each feature's scale itself: drop it, or pass obs_scale=()")
        self.converter = converter
        normaliser = ObservationNormaliser(converter)
        self.normaliser = normaliser if normalise and normaliser.names else None
        self.register_buffer("scale", torch.tensor(scale) if scale else None, persistent=False)

    def hide_unmeasured(self) -> None:
        """Map every number to 0 until it has been measured, so that not even the first actions depend on its units."""
        for moments in self.normaliser.moments if self.normaliser else ():
            if not moments.count:
                moments.gain.zero_()  # type: ignore

    def forward(self, obs: Tree) -> Tree:
        if self.normaliser is not None:
            obs = self.normaliser(obs)
        features = self.converter.features(obs)
        return features if self.scale is None else features / self.scale
