"""A network's outputs may be scaled and squashed, but rewards add up only in the environment's own units."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from rlbook import td
from rlbook.nn.normalisers import LargestReward, RewardSize


@dataclass(frozen=True)
class ValueUnits:
    """Converts between returns and a network's outputs, by the settings `reward_scale`, `rescale` and `norm_reward`."""

    reward_scale: float = 1.0
    rescale: bool = False
    statistic: RewardSize | None = None

    @property
    def size(self) -> float:
        """Rewards have been measured to be this large. Without `norm_reward`, it is 1."""
        return 1.0 if self.statistic is None else self.statistic.size()

    @property
    def factor(self) -> float:
        """Rewards are multiplied by this for learning."""
        return self.reward_scale / self.size

    @property
    def largest_reward(self) -> float:
        """The largest reward so far has this size. It is 0 if there has been none, or it is not being measured."""
        return self.statistic.largest() if isinstance(self.statistic, LargestReward) else 0.0

    def amount(self, setting: float | str) -> float:
        """Return a setting in reward units. It may have been given as a share of the largest reward, such as "10%"."""
        if isinstance(setting, str):
            return (self.largest_reward or 1.0) * float(setting.removesuffix("%")) / 100
        return setting

    def to_outputs(self, returns: Tensor) -> Tensor:
        """Convert returns in the environment's reward units, of any shape, to what the network should give."""
        factor = self.factor
        scaled = returns if factor == 1 else factor * returns
        return td.rescale(scaled) if self.rescale else scaled

    def to_returns(self, outputs: Tensor) -> Tensor:
        """Undo `to_outputs`. An output of −inf, which rules an action out, stays so."""
        factor = self.factor
        scaled = torch.where(outputs.isneginf(), outputs, td.unrescale(outputs)) if self.rescale else outputs
        return scaled if factor == 1 else scaled / factor


@torch.no_grad()
def scale_outputs(network: nn.Module, ratio: float) -> None:
    """Multiply a network's outputs by `ratio`, through the weights of the last layer that has any."""
    layers = [list(layer.parameters(recurse=False)) for layer in network.modules()]
    for weights in next(filter(None, reversed(layers)), []):
        weights.mul_(ratio)
