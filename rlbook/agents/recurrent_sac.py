"""Soft actor-critic with LSTMs, trained on replayed sequences after a burn-in (Kapturowski and others, 2019).

The actor and each critic have an LSTM of their own. Here the "features" that SAC's losses pass around are a dict of
those LSTMs' outputs, from which each network picks its own.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from rlbook import checks
from rlbook.agents.common.config import Config, inherited, setting, whole
from rlbook.agents.common.policies import SquashedPolicy
from rlbook.agents.common.sources import EnvRunner
from rlbook.agents.sac import SAC, SACConfig
from rlbook.experience import Batch, Converter, SequenceReplayBuffer, Sequences
from rlbook.experience.sequences import Inputs
from rlbook.nn import Critic, Recurrent, mlp, start_orthogonal
from rlbook.nn.critics import concat, concat_shape
from rlbook.nn.features import Features
from rlbook.nn.memory import step_each
from rlbook.spaces.hybrid import HybridActions
from rlbook.spaces.trees import Tree, named

Summaries = dict[str, Tensor]  # what each network's LSTM makes of the episode so far, [B, width]


@dataclass(frozen=True)
class RecurrentSACConfig(SACConfig):
    """These are RecurrentSAC's settings."""

    hidden: tuple[int, ...] = inherited(Config, "hidden", (64,))
    train_freq: int = inherited(SACConfig, "train_freq", 4)
    batch_size: int = setting(16, checks.count, "sequences replayed in each update")
    burn_in: int = setting(8, whole, "steps before each window that only warm the memory, with no gradient")
    train_window: int = setting(16, checks.count, "the most steps of a sequence that are trained on")
    lstm_hidden_size: int = setting(32, checks.count, "the width of the actor's and of each critic's LSTM")
    n_lstm_layers: int = setting(1, checks.count, "layers in each LSTM")


class Remembering(nn.Module):
    """This actor or critic has a `memory` of its own, and its `head` reads the summary that has its `name`."""

    def __init__(self, memory: Recurrent, head: nn.Module, name: str) -> None:
        super().__init__()
        self.memory = memory
        self.head = head
        self.name = name

    def forward(self, summaries: Summaries, *action: Tensor) -> Tensor:
        return self.head(summaries[self.name], *action)


class RecurrentSquashedPolicy(SquashedPolicy):
    """Feeds each observation and the action before it to the actor's LSTM, and to those of any critics.

    The memory [B, M] is each LSTM's in turn, and then the last action's features.
    """

    network: Remembering  # type: ignore

    def __init__(
        self,
        features: Features,
        actor: Remembering,
        converter: Converter,
        critics: Sequence[Remembering] = (),
    ) -> None:
        super().__init__(features, actor, HybridActions(converter.space))
        self.converter = converter
        self.critics: Any = nn.ModuleList(critics)
        self.lstm_size = (1 + len(critics)) * math.prod(actor.memory.memory_shape)
        self.memory_size = self.lstm_size + action_size(converter)

    def summarise(self, obs: Tree, memory: Any) -> tuple[Summaries, Tensor]:
        """Return each LSTM's output once it has seen one more observation, and the LSTMs' part of the next memory."""
        networks = [self.network, *self.critics]
        inputs = concat(self.features(obs), memory[:, self.lstm_size :])
        outputs, memory = step_each(
            [network.memory for network in networks], inputs, memory[:, : self.lstm_size]
        )
        return {network.name: own for network, own in zip(networks, outputs, strict=True)}, memory

    def step(self, obs: Tree, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        summaries, memory = self.summarise(obs, memory)
        return self.network(summaries), memory

    def remember(self, memory: Any, action: Tree) -> Tensor:
        return torch.cat([memory, action_features(self.converter, action).to(memory)], dim=1)

    def actor_only(self) -> "RecurrentSquashedPolicy":
        return RecurrentSquashedPolicy(self.features, self.network, self.converter)


def action_features(converter: Converter, action: Tree) -> Tensor:
    """Return packed actions as one vector each, [..., K]."""
    return torch.cat(list(named(converter.features(action)).values()), dim=-1)


def action_size(converter: Converter) -> int:
    """Return K, the length of an action's features."""
    return sum(size for (size,) in named(converter.feature_shape).values())


class RecurrentSAC(SAC):
    """This is SAC whose actor and critics each remember the episode's observations and actions.

    Call `reset()` when an episode begins. `value`, `q_values` and `action_probs` read the memory that `act` keeps
    without adding to it, so call them before `act`. See `RecurrentSACConfig` for the settings.
    """

    config_class = RecurrentSACConfig
    config: RecurrentSACConfig  # type: ignore
    policy: RecurrentSquashedPolicy  # type: ignore
    actor: Remembering  # type: ignore
    critics: Any  # a list of Remembering, as is `targets`

    def build(self) -> None:
        if self.config.buffer_size < self.sequence_length:
            raise ValueError(
                f"buffer_size must be at least burn_in + train_window, which is {self.sequence_length}"
            )
        super().build()
        self.policy = RecurrentSquashedPolicy(self.features, self.actor, self.actions, self.critics)  # type: ignore

    def new_networks(self, actor_size: int) -> tuple[Remembering, nn.ModuleList]:
        head = mlp(self.config.lstm_hidden_size, actor_size, self.config.hidden)
        actor = self._with_memory(head, "network", "actor")
        return actor, nn.ModuleList([self._new_critic("critic 1"), self._new_critic("critic 2")])

    def _new_critic(self, name: str) -> Remembering:
        # It has twice the actor's layers, as only here do the memory and the action meet.
        in_size = self.config.lstm_hidden_size + self.hybrid.n_continuous
        head = Critic(mlp(in_size, self.hybrid.n_discrete, self.config.hidden * 2))
        return self._with_memory(head, "value_network", name)

    def _with_memory(self, head: nn.Module, maker: str, name: str) -> Remembering:
        width = self.config.lstm_hidden_size
        in_shape = concat_shape(self.observations.feature_shape, action_size(self.actions))
        memory = Recurrent(self.new_network(width, maker, in_shape), width, self.config.n_lstm_layers, width)
        if maker not in self.own_networks:
            start_orthogonal(memory, last_gain=1.0)  # or the signal fades on its way through so many layers
        return Remembering(memory, head, name).to(self.device)

    def new_replay(self, kind: Any = SequenceReplayBuffer, **options: Any) -> Any:
        return super().new_replay(kind, **options)

    def play_round(self, runner: EnvRunner) -> Batch:
        return runner.rollout(self.policy.actor_only(), self.round_length, self.epsilon)

    def encode(self, obs: Any) -> Summaries:
        summaries, _ = self.policy.summarise(self.observations.pack([obs], self.device), self._memory)
        return summaries

    # Learning from sequences

    @property
    def sequence_length(self) -> int:
        return self.config.burn_in + self.config.train_window

    @property
    def is_ready(self) -> bool:
        return super().is_ready and len(self.replay) >= self.sequence_length

    def sample(self) -> Sequences:
        return self.replay.sample_sequences(
            self.config.batch_size, self.config.burn_in, self.config.train_window
        )

    def encode_sample(self, sample: Sequences) -> tuple[Summaries, Summaries]:  # type: ignore
        """Return the summaries before each real step, and after it. Those after it are by the target critics."""
        burn_inputs = self._lstm_inputs(sample.burn)
        window_inputs = self._lstm_inputs(sample.window)

        def unroll(network: Any) -> Tensor:
            return network.memory.unroll(window_inputs, network.memory.warm(burn_inputs, sample.burn_length))

        # Each summary is [W + 1, B, width].
        online = {network.name: unroll(network) for network in (self.actor, *self.critics)}
        target = online | {str(network.name): unroll(network) for network in self.targets}
        before = {name: rows[:-1][sample.real] for name, rows in online.items()}
        after = {name: rows[1:][sample.real] for name, rows in target.items()}
        return before, after

    def _lstm_inputs(self, steps: Inputs) -> Tree:
        last_action = action_features(self.actions, steps.last_action) * steps.follows[..., None]
        return concat(self.features(steps.obs), last_action)

    def actor_loss(self, features: Summaries) -> tuple[Tensor, Tensor]:
        """The actor's loss must not reach the critics' LSTMs either."""
        critics_summaries = {critic.name: features[critic.name].detach() for critic in self.critics}
        return super().actor_loss(features | critics_summaries)
