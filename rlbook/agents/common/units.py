"""A network's outputs may be scaled and squashed, but rewards add up only in the environment's own units."""

from dataclasses import dataclass

import torch
from torch import Tensor

from rlbook import td


@dataclass(frozen=True)
class ValueUnits:
    """Converts between returns and a network's outputs, by the settings `reward_scale` and `rescale`."""

    reward_scale: float = 1.0
    rescale: bool = False

    def to_outputs(self, returns: Tensor) -> Tensor:
        """Convert returns in the environment's reward units, of any shape, to what the network should give."""
        scaled = returns if self.reward_scale == 1 else self.reward_scale * returns
        return td.rescale(scaled) if self.rescale else scaled

    def to_returns(self, outputs: Tensor) -> Tensor:
        """Undo `to_outputs`. An output of −inf, which rules an action out, stays so."""
        scaled = torch.where(outputs.isneginf(), outputs, td.unrescale(outputs)) if self.rescale else outputs
        return scaled if self.reward_scale == 1 else scaled / self.reward_scale
