"""Advantage actor-critic: the update of Mnih and others (2016), on environments that step together (chapter 17)."""

from dataclasses import dataclass

from torch import Tensor

from rlbook import checks, pg
from rlbook.agents.common.config import Config, flag, inherited, setting, whole
from rlbook.agents.common.on_policy import ActorCritic, OnPolicyAgent, OnPolicyConfig, Rollout
from rlbook.agents.lstm_actor_critic import LSTMActorCritic
from rlbook.experience import Batch
from rlbook.nn import ActionHead, RMSprop
from rlbook.schedules import Schedule
from rlbook.training.history import Metrics


@dataclass(frozen=True)
class A2CConfig(OnPolicyConfig):
    """These are A2C's settings."""

    n_envs: int = inherited(Config, "n_envs", 8)
    learning_rate: float | Schedule = inherited(Config, "learning_rate", 2e-3)
    max_grad_norm: float = inherited(Config, "max_grad_norm", 100.0)
    n_steps: int = setting(16, checks.count, "steps of each environment in a rollout")
    gae_lambda: float = setting(
        1.0, checks.fraction, "GAE's λ: 1 gives n-step returns, to the end of the rollout"
    )
    normalize_advantage: bool = setting(False, flag, "standardise the advantages of each rollout")
    rms_prop_eps: float = setting(1e-5, checks.positive, "added to RMSProp's mean square, under the root")
    lstm_hidden_size: int = setting(0, whole, "if above 0, the actor and critic each have an LSTM this wide")
    n_lstm_layers: int = setting(1, checks.count, "layers in each LSTM")


class A2C(OnPolicyAgent):
    """A2C takes one step of the policy gradient after each short rollout, with a critic to finish the returns.

    See `Agent` for the arguments, and `A2CConfig` for the settings.
    """

    config_class = A2CConfig
    config: A2CConfig

    def new_model(self, head: ActionHead) -> ActorCritic:
        return (
            LSTMActorCritic.for_agent(self, head) if self.config.lstm_hidden_size else super().new_model(head)
        )

    def new_optimiser(self) -> RMSprop:
        return RMSprop(self.model.parameters(), self.config.learning_rate, eps=self.config.rms_prop_eps)

    @property
    def round_length(self) -> int:
        return self.config.n_steps

    def loss(self, steps: Rollout) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the three terms together, and two of them as metrics."""
        policy, value = self.model(steps)
        policy_loss = pg.policy_gradient_loss(policy.log_prob(steps.draw), steps.advantage)
        value_loss = pg.value_loss(value, steps.target)
        entropy = policy.entropy().mean()
        loss = policy_loss + self.config.vf_coef * value_loss - self.now(self.config.ent_coef) * entropy
        return loss, {"value_loss": value_loss, "entropy": entropy}

    def update(self, batch: Batch) -> Metrics:
        rollout = self.rollout(batch, self.config.gae_lambda)
        if self.config.normalize_advantage:
            rollout = rollout._replace(advantage=self.normalise(rollout.advantage))
        return self.descend_on(rollout)
