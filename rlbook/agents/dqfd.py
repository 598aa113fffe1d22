"""Deep Q-learning from demonstrations (Hester and others, 2018)."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch
from gymnasium import Space
from torch import Tensor

from gridworld.files import FilePath
from rlbook import checks, td
from rlbook.agents.common.config import amount, inherited, refused, scheduled, setting, weight, whole
from rlbook.agents.common.data_set import DataSet
from rlbook.agents.dqn import DQN, DQNConfig
from rlbook.experience import Demonstrations, PrioritisedReplayBuffer, Sample, join_samples
from rlbook.experience.environments import EnvSource
from rlbook.nn import Adam
from rlbook.schedules import Schedule
from rlbook.training.history import average

PRETRAINING_ROUND = 50  # updates between two chances to report, save or be interrupted


@dataclass(frozen=True)
class DQfDConfig(DQNConfig):
    """These are DQfD's settings."""

    epsilon: float | Schedule = inherited(DQNConfig, "epsilon", 0.1)
    learning_starts: int = inherited(DQNConfig, "learning_starts", 0)
    double: bool = inherited(DQNConfig, "double", True)
    n_steps: int = inherited(DQNConfig, "n_steps", 10)
    action_mask: bool = refused(False, "demonstrations hold no masks for its targets to obey")
    pretraining_updates: int = setting(
        1000, whole, "updates on the demonstrations alone, before the first step"
    )
    demonstration_share: float = setting(
        0.25, checks.fraction, "the demonstrations' share of every batch after pretraining"
    )
    margin: float | str = setting(
        "10%",
        amount(weight),
        "how far a demonstrated action should lead: a reward, or a share of the largest",
    )
    margin_weight: float | Schedule = setting(1.0, scheduled(), "the weight of the margin loss")
    one_step_weight: float = setting(1.0, weight, "the weight of the one-step loss")
    n_step_weight: float = setting(1.0, weight, "the weight of the n-step loss")
    weight_decay: float = setting(1e-5, weight, "the weight of half the sum of the squared parameters")


class MixedSample(NamedTuple):
    """Each of B steps comes with one reward and with n. `is_shown` marks the demonstrated ones."""

    one_step: Sample
    n_step: Sample
    is_shown: Tensor
    weight: Tensor


class DQfD(DQN):
    """This DQN first learns from demonstrations, and then keeps them in every batch. It takes Discrete actions.

    See `Agent` for the other arguments, and `DQfDConfig` for the settings.

    Args:
        demonstrations: A `Demonstrations`, or its file. A checkpoint holds them, so `restore` needs none.
    """

    config_class = DQfDConfig
    obeys_masks = False
    config: DQfDConfig  # type: ignore

    def __init__(
        self,
        env: EnvSource | tuple[Space, Space],
        demonstrations: Demonstrations | FilePath | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(env, **arguments)
        if demonstrations is not None:
            self.use_demonstrations(demonstrations)

    def use_demonstrations(self, demonstrations: Demonstrations | FilePath) -> None:
        """Learn from these from now on, in place of any before them. Pre-training is not repeated."""
        self.demonstrated.fill(demonstrations, self)

    def build(self) -> None:
        super().build()
        config = self.config
        self.optimiser = Adam(
            self.online.parameters(), config.learning_rate, weight_decay=config.weight_decay
        )
        self.demonstrated = DataSet(self.new_buffer)

    def restore(self, path: FilePath, **overrides: Any) -> Self:
        given = self.demonstrated
        super().restore(path, **overrides)
        self.demonstrated.warn_if_it_replaces(given, "use_demonstrations")
        return self

    def loss(self, sample: MixedSample) -> tuple[Tensor, Tensor]:  # type: ignore
        config = self.config
        action = sample.one_step.action
        q_table = self.online(self.features(sample.one_step.obs))
        q = td.pick(q_table, action)
        one_step_errors = checks.shaped("targets", self.targets(sample.one_step), q.shape) - q
        n_step_errors = checks.shaped("targets", self.targets(sample.n_step), q.shape) - q
        td_losses = (
            config.one_step_weight * one_step_errors.square() + config.n_step_weight * n_step_errors.square()
        )
        margin = self.units.amount(config.margin)
        margin_losses = self.units.factor * td.margin_loss(self.to_returns(q_table), action, margin)
        losses = td_losses + self.now(config.margin_weight) * sample.is_shown * margin_losses
        return losses, one_step_errors.detach().abs()

    # Batches from two buffers

    def sample(self) -> MixedSample:  # type: ignore
        """Draw the demonstrations' share of a batch, which is all of it while pre-training, and then the agent's."""
        config = self.config
        share = 1.0 if self.pretraining_left else config.demonstration_share
        n_shown = math.ceil(share * config.batch_size)
        sizes: dict[Any, int] = {self.demonstrated.replay: n_shown, self.replay: config.batch_size - n_shown}
        drawn = {replay: self.draw(replay, size) for replay, size in sizes.items() if size}
        if config.prioritised:
            drawn = self.on_one_scale(drawn)
        n_step = join_samples(drawn.values())
        one_step = join_samples(replay.first_steps(sample) for replay, sample in drawn.items())
        is_shown = torch.arange(config.batch_size, device=self.device) < n_shown
        return MixedSample(one_step, n_step, is_shown, n_step.weight)

    def on_one_scale(self, drawn: dict[PrioritisedReplayBuffer, Sample]) -> dict[Any, Sample]:
        """Each buffer divides its weights by its own largest, which would change its share of the loss."""
        beta = self.now(self.config.priority_beta)
        scales = {replay: torch.as_tensor(replay.weight_scale(beta)) for replay in drawn}
        largest = torch.stack(list(scales.values())).max()
        return {
            replay: sample._replace(weight=sample.weight * (scales[replay] / largest))
            for replay, sample in drawn.items()
        }

    def update_priorities(self, sample: MixedSample, priorities: Tensor) -> None:  # type: ignore
        owners: dict[Any, Tensor] = {self.demonstrated.replay: sample.is_shown, self.replay: ~sample.is_shown}
        for replay, is_its in owners.items():
            if is_its.any():
                replay.update_priorities(sample.n_step.place[is_its], priorities[is_its])

    # Pre-training

    @property
    def epsilon(self) -> float:
        """Any `learning_starts` steps of random play still follow the updates of pre-training."""
        return 1.0 if self.steps < self.config.learning_starts else super().epsilon

    @property
    def pretraining_left(self) -> int:
        """This many updates on the demonstrations alone are still to come."""
        if self.demonstrated.replay is None:
            raise ValueError(
                "DQfD needs demonstrations= to learn: a Demonstrations, or the path of their file"
            )
        return max(0, self.config.pretraining_updates - self.updates)

    def pretrain(self) -> None:
        """Finish pre-training, without a step in the environment. `learn` and `observe` do this if you have not."""
        while self.pretraining_left:
            self.advance()

    def pretraining_round(self) -> dict[str, float]:
        config = self.config
        # The target network keeps the pace that it will have later.
        steps_per_update = config.train_freq * config.n_envs / config.gradient_steps
        metrics = []
        for _ in range(min(PRETRAINING_ROUND, self.pretraining_left)):
            metrics.append(self.learn_from_replay())
            self.update_target(
                int((self.updates - 1) * steps_per_update), int(self.updates * steps_per_update)
            )
        return {"pretraining_loss": average(metrics)["loss"]}

    def observe(self, *step: Any, **named: Any) -> None:
        self.pretrain()
        super().observe(*step, **named)
