"""Implicit quantile networks (Dabney, Ostrovski, Silver and Munos, 2018): the level is an input."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from rlbook import checks, td
from rlbook.agents.config import inherited, setting
from rlbook.agents.dqn import duel
from rlbook.agents.qrdqn import QRDQN, QRDQNConfig, equally_likely
from rlbook.experience import masked
from rlbook.experience.trees import Tree
from rlbook.nn import mlp

REPORTED_LEVELS = 256


@dataclass(frozen=True)
class ImplicitConfig(QRDQNConfig):
    """The settings that IQN and FQF share."""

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


class QuantileFunction(nn.Module):
    """From a state's embedding [B, W] and levels [B, N] or [N], to each action's quantiles [B, A, N].

    Attributes:
        encoder: From features to the embedding. It runs once for any number of levels.
    """

    def __init__(self, encoder: nn.Module, n_actions: int, config: ImplicitConfig) -> None:
        super().__init__()
        width, self.dueling = config.embedding_size, config.dueling
        self.encoder, self.level_encoder = encoder, nn.Linear(config.n_cosines, width)
        self.head = mlp(width, n_actions + config.dueling, (width,))

    def forward(self, embedding: Tensor, levels: Tensor) -> Tensor:
        frequencies = torch.pi * torch.arange(self.level_encoder.in_features, device=levels.device)
        gates = self.level_encoder(torch.cos(levels[..., None] * frequencies)).relu()
        outputs = self.head(embedding[:, None] * gates).transpose(1, 2)
        return duel(outputs) if self.dueling else outputs


class IQN(QRDQN):
    """Learns the return at every level, from levels drawn at random. It can avoid risk. For Discrete actions.

    See `Agent` for the arguments, and `IQNConfig` for the settings.
    """

    config_class = IQNConfig
    config: IQNConfig  # type: ignore

    def q_network(self) -> nn.Module:
        encoder = self.new_network(self.config.embedding_size)
        return QuantileFunction(encoder, self.n_actions, self.config).to(self.device)

    def random_levels(self, count: int) -> Tensor:
        """[count, N]."""
        return torch.rand(count, self.config.n_quantiles, device=self.device)

    def outcomes(self, network: Any, features: Tree) -> tuple[Tensor, Tensor]:
        # Fixed levels, so that asking twice gets the same answer.
        return equally_likely(
            self.to_returns(network(network.encoder(features), self.even_levels(REPORTED_LEVELS)))
        )

    def judge(self, network: Any, embedding: Tensor) -> Tensor:
        """The mean of each action's worst `cvar_level` of returns, [B, A]."""
        levels = self.config.cvar_level * self.even_levels(self.config.n_acting_quantiles)
        return self.to_returns(network(embedding, levels)).mean(dim=-1)

    @torch.no_grad()
    def merits(self, obs: Tree) -> Tensor:
        return self.judge(self.online, self.online.encoder(self.features(obs)))

    def value(self, obs: Any, *, mask: Any = None) -> float:
        """The mean return of the action that the agent prefers, which need not be the highest mean."""
        merits = masked(
            self.merits(self.observations.pack([obs], self.device)), self.pack_mask(mask, needed=True)
        )
        return float(self.q_values(obs)[int(merits.argmax())])

    def predictions(self, features: Tree) -> tuple[Tensor, Tensor]:
        embedding = self.online.encoder(features)
        levels = self.random_levels(len(embedding))
        return self.online(embedding, levels), levels

    def next_outcomes(self, features: Tree, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        embedding = self.target.encoder(features)
        judge = (
            (self.online, self.online.encoder(features)) if self.config.double else (self.target, embedding)
        )
        table = self.target(embedding, self.random_levels(len(embedding)))
        best = masked(self.judge(*judge), mask).argmax(dim=1)
        return equally_likely(self.to_returns(td.pick_vector(table, best)))
