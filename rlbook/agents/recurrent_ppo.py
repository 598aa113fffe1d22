"""PPO with memory. Chapter 20 explains why it learns from sequences."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from rlbook import checks
from rlbook.agents.common.config import Config, inherited, setting
from rlbook.agents.common.on_policy import Rollout
from rlbook.agents.lstm_actor_critic import LSTMActorCritic
from rlbook.agents.ppo import PPO, PPOConfig
from rlbook.experience import Batch
from rlbook.nn import ActionHead


@dataclass(frozen=True)
class RecurrentPPOConfig(PPOConfig):
    """These are RecurrentPPO's settings."""

    hidden: tuple[int, ...] = inherited(Config, "hidden", (64,))
    lstm_hidden_size: int = setting(32, checks.count, "the width of the actor's and of the critic's LSTM")
    n_lstm_layers: int = setting(1, checks.count, "layers in each LSTM")
    sequence_length: int = setting(32, checks.count, "the most steps that a gradient goes back through")


class RecurrentPPO(PPO):
    """This is PPO with LSTMs, trained on sequences that start from the memory stored while acting.

    `act` remembers what it has seen: call `reset()` when an episode begins. `value` and `action_probs` read that
    memory without adding to it, so call them before `act`. See `RecurrentPPOConfig` for the settings.
    """

    config_class = RecurrentPPOConfig
    config: RecurrentPPOConfig  # type: ignore

    def new_model(self, head: ActionHead) -> LSTMActorCritic:
        return LSTMActorCritic.for_agent(self, head)

    def rollout(self, batch: Batch, gae_lambda: float) -> Rollout:
        """Also start a new sequence every `sequence_length` steps."""
        rollout = super().rollout(batch, gae_lambda)
        starts = rollout.starts.reshape(-1, len(batch.reward)).clone()  # [N, T]
        starts[:, :: self.config.sequence_length] = True
        return rollout._replace(starts=starts.flatten())

    def minibatches(self, rollout: Rollout) -> Iterator[Rollout]:
        """Deal out whole sequences."""
        sequence_of_step = rollout.starts.cumsum(dim=0) - 1
        count = min(math.ceil(len(rollout.value) / self.config.batch_size), int(rollout.starts.sum()))
        # Ranks may have unequal numbers of sequences, but must keep in step.
        count = min(self.ranks.gather(count))
        for _ in range(self.config.n_epochs):
            yield from rollout.minibatches(count, groups=sequence_of_step)
