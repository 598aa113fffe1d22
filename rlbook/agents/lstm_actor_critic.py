"""An actor and a critic with an LSTM each, for RecurrentPPO, and for A2C and A3C with `lstm_hidden_size`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from rlbook.agents.common.on_policy import ActorCritic, OnPolicyAgent, Rollout
from rlbook.agents.common.policies import StochasticPolicy
from rlbook.agents.common.policy import Decision
from rlbook.experience import masked
from rlbook.nn import ActionHead, Distribution, Recurrent
from rlbook.nn.features import Features
from rlbook.nn.memory import step_each
from rlbook.spaces.trees import Tree


class LSTMPolicy(StochasticPolicy):
    """Acts with a recurrent actor. A critic sees each observation too, so that its memory keeps up.

    The memory [B, M] is the actor's followed by the critic's. It is noted before and after each step.
    """

    network: Recurrent  # type: ignore

    def __init__(
        self, features: Features, actor: Recurrent, head: ActionHead, critics: Sequence[Recurrent] = ()
    ) -> None:
        super().__init__(features, actor, head)
        self.critics: Any = nn.ModuleList(critics)
        self.memory_size = (1 + len(critics)) * math.prod(actor.memory_shape)

    def step(self, obs: Tree, memory: Any) -> tuple[Tensor, Tensor]:
        outputs, memory = step_each([self.network, *self.critics], self.features(obs), memory)
        return outputs[0], memory

    def decide(
        self, obs: Tree, mask: Tensor | None, memory: Tensor | None, rng: np.random.Generator, **options: Any
    ) -> Decision:
        action, next_memory, extras = super().decide(obs, mask, memory, rng, **options)
        return Decision(action, next_memory, {**extras, "memory": memory, "next_memory": next_memory})

    def actor_only(self) -> "LSTMPolicy":
        return LSTMPolicy(self.features, self.network, self.head)


class LSTMActorCritic(ActorCritic):
    """Runs along each sequence of a rollout, from the memory that was stored at its first step."""

    actor: Recurrent  # type: ignore
    critic: Recurrent  # type: ignore

    @classmethod
    def for_agent(cls, agent: OnPolicyAgent, head: ActionHead) -> "LSTMActorCritic":
        """Make the two networks by an agent's settings. Its `network` and `value_network` make their encoders."""
        width = agent.config.lstm_hidden_size

        def new_network(out_size: int, maker: str) -> nn.Module:
            network = Recurrent(agent.new_network(width, maker), width, agent.config.n_lstm_layers, out_size)
            return agent.initialised(network, maker)

        return cls(new_network(head.size, "network"), head, new_network(1, "value_network"))

    def forward(self, steps: Rollout) -> tuple[Distribution, Tensor]:
        actor_memory, critic_memory = self._split(steps.memory)
        outputs = self.actor(steps.features, actor_memory, steps.starts)
        value = self.critic(steps.features, critic_memory, steps.starts)
        return self.head(masked(outputs, steps.mask)), value.squeeze(1)

    def value(self, features: Tree, memory: Tensor | None) -> Tensor:
        _, critic_memory = self._split(memory)
        value, _ = self.critic.step(features, critic_memory)
        return value.squeeze(1)

    def new_policy(self, features: Features) -> LSTMPolicy:
        return LSTMPolicy(features, self.actor, self.head, [self.critic])

    def _split(self, memory: Tensor | None) -> tuple[Tensor, ...]:
        if memory is None:
            raise ValueError('a batch for an LSTM needs the "memory" and "next_memory" that its policy notes')
        return memory.unflatten(1, (2, *self.actor.memory_shape)).unbind(dim=1)
