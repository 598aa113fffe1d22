"""Implicit quantile networks (Dabney, Ostrovski, Silver and Munos, 2018): the level is an input."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from rlbook import checks, td
from rlbook.agents.common.config import inherited, setting
from rlbook.agents.common.units import ValueUnits
from rlbook.agents.distributional import ReturnNetwork
from rlbook.agents.qrdqn import QRDQN, QRDQNConfig, equally_likely, even_levels
from rlbook.experience import masked
from rlbook.nn import mlp
from rlbook.nn.dueling import duel
from rlbook.spaces.trees import Tree

REPORTED_LEVELS = 256


@dataclass(frozen=True)
class ImplicitConfig(QRDQNConfig):
    """These are the settings that IQN and FQF share."""

    hidden: tuple[int, ...] = inherited(QRDQNConfig, "hidden", (64,))
    n_quantiles: int = inherited(QRDQNConfig, "n_quantiles", 8)
    embedding_size: int = setting(64, checks.count, "the width at which a state and a level are multiplied")
    n_cosines: int = setting(32, checks.count, "cosines that describe a level")


@dataclass(frozen=True)
class IQNConfig(ImplicitConfig):
    """IQN's settings."""

    n_acting_quantiles: int = setting(16, checks.count, "evenly spaced quantiles that an action is judged by")
    cvar_level: float = setting(
        1.0,
        lambda name, value: checks.positive(name, checks.fraction(name, value)),
        "actions are judged by the mean of this worst share of their returns",
    )


class QuantileFunction(ReturnNetwork):
    """Maps a state's embedding [B, W] and levels [B, N] or [N] to each action's quantiles [B, A, N].

    Attributes:
        encoder: The network from features to the embedding. It runs once for any number of levels.
    """

    def __init__(self, encoder: nn.Module, n_rows: int, config: ImplicitConfig, units: ValueUnits) -> None:
        super().__init__()
        width = config.embedding_size
        self.encoder = encoder
        self.level_encoder = nn.Linear(config.n_cosines, width)
        self.head = mlp(width, n_rows, (width,))
        self.dueling = config.dueling
        self.units = units

    def forward(self, embedding: Tensor, levels: Tensor) -> Tensor:
        frequencies = torch.pi * torch.arange(self.level_encoder.in_features, device=levels.device)
        gates = self.level_encoder(torch.cos(levels[..., None] * frequencies)).relu()
        outputs = self.head(embedding[:, None] * gates).transpose(1, 2)
        return duel(outputs) if self.dueling else outputs


class ImplicitQuantiles(QuantileFunction):
    """This QuantileFunction scores an action by the mean of the worst `cvar_level` of its returns."""

    def __init__(self, encoder: nn.Module, n_rows: int, config: IQNConfig, units: ValueUnits) -> None:
        super().__init__(encoder, n_rows, config, units)
        self.cvar_level = config.cvar_level
        self.n_acting_quantiles = config.n_acting_quantiles

    def outcomes(self, features: Tree) -> tuple[Tensor, Tensor]:
        embedding = self.encoder(features)
        levels = even_levels(REPORTED_LEVELS, embedding.device)  # fixed, so that asking twice gets one answer
        return equally_likely(self.units.to_returns(self(embedding, levels)))

    def scores(self, features: Tree) -> Tensor:
        return self.cvar(self.encoder(features))

    def cvar(self, embedding: Tensor) -> Tensor:
        """Return the mean of each action's worst returns, [B, A]."""
        levels = self.cvar_level * even_levels(self.n_acting_quantiles, embedding.device)
        return self.units.to_returns(self(embedding, levels)).mean(dim=-1)


class IQN(QRDQN):
    """IQN learns the return at every level, from levels drawn at random, for Discrete actions. It can avoid risk.

    See `Agent` for the arguments, and `IQNConfig` for the settings.
    """

    config_class = IQNConfig
    config: IQNConfig  # type: ignore
    online: ImplicitQuantiles  # type: ignore
    target: ImplicitQuantiles  # type: ignore

    def q_network(self) -> nn.Module:
        encoder = self.new_network(self.config.embedding_size)
        return ImplicitQuantiles(encoder, self.n_rows, self.config, self.units).to(self.device)

    def random_levels(self, count: int) -> Tensor:
        """Draw N levels for each of some steps, [count, N]."""
        return torch.rand(count, self.config.n_quantiles, device=self.device)

    def predictions(self, features: Tree) -> tuple[Tensor, Tensor]:
        embedding = self.online.encoder(features)
        levels = self.random_levels(len(embedding))
        return self.online(embedding, levels), levels

    def next_outcomes(self, features: Tree, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        embedding = self.target.encoder(features)
        scores = self.online.scores(features) if self.config.double else self.target.cvar(embedding)
        best_action = masked(scores, mask).argmax(dim=1)
        table = self.target(embedding, self.random_levels(len(embedding)))
        return equally_likely(self.to_returns(td.pick_vector(table, best_action)))

    @torch.no_grad()
    def value(self, obs: Any, *, mask: Any = None) -> float:
        """Return the mean return of the action that the agent prefers, which need not be the highest mean."""
        scores = masked(self.online.scores(self.encode(obs)), self.masks.pack(mask, self.device, needed=True))
        return float(self.q_values(obs)[int(scores.argmax())])
