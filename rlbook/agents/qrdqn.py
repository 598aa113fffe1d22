"""QR-DQN (Dabney, Rowland, Bellemare and Munos, 2018): equally likely returns, placed by quantile regression."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from rlbook import checks, td
from rlbook.agents.common.config import setting, weight
from rlbook.agents.common.units import ValueUnits
from rlbook.agents.distributional import DistributionalDQN, TableNetwork
from rlbook.agents.dqn import DQNConfig
from rlbook.experience import Sample
from rlbook.spaces.trees import Tree


@dataclass(frozen=True)
class QRDQNConfig(DQNConfig):
    """These are QR-DQN's settings."""

    n_quantiles: int = setting(32, checks.count, "quantiles of each step's return in an update")
    kappa: float = setting(0.0, weight, "errors below this are squared, which narrows the learned spread")


class QuantileTable(TableNetwork):
    """Maps features to each action's quantiles at N evenly spaced levels, [B, A, N]."""

    def __init__(self, network: nn.Module, config: QRDQNConfig, units: ValueUnits) -> None:
        super().__init__(network, config.n_quantiles, config.dueling)
        self.units = units

    def outcomes(self, features: Tree) -> tuple[Tensor, Tensor]:
        return equally_likely(self.units.to_returns(self(features)))


class QRDQN(DistributionalDQN):
    """QR-DQN learns the return at `n_quantiles` evenly spaced levels, for Discrete actions.

    See `Agent` for the arguments, and `QRDQNConfig` for the settings.
    """

    config_class = QRDQNConfig
    config: QRDQNConfig  # type: ignore

    def q_network(self) -> nn.Module:
        return QuantileTable(self.new_network(self.n_rows * self.config.n_quantiles), self.config, self.units)

    def predictions(self, features: Tree) -> tuple[Tensor, Tensor]:
        """Return the online network's quantiles that are to learn, [B, A, N], and their levels, [N] or [B, N]."""
        return self.online(features), even_levels(self.config.n_quantiles, self.device)

    def loss(self, sample: Sample) -> tuple[Tensor, Tensor]:
        table, levels = self.predictions(self.features(sample.obs))
        quantiles = td.pick_vector(table, sample.action)
        returns, probs = self.target_outcomes(sample)
        kappa = self.config.kappa / self.units.size
        losses = td.quantile_huber(quantiles, self.to_outputs(returns), levels, kappa, probs)
        # A mean over the quantiles, so that max_grad_norm does the same however many there are.
        losses = losses / levels.shape[-1]
        return losses, losses.detach()


def even_levels(count: int, device: torch.device) -> Tensor:
    """Return the middles of `count` equal slices of probability, [count]."""
    return (torch.arange(count, device=device) + 0.5) / count


def equally_likely(returns: Tensor) -> tuple[Tensor, Tensor]:
    """Pair returns [..., N] with a probability of 1 / N for each."""
    return returns, torch.full_like(returns, 1 / returns.shape[-1])
