"""Deep Q-learning from demonstrations (Hester and others, 2018)."""

import math
import warnings
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch
from gymnasium import Space
from torch import Tensor

from gridworld.files import FilePath
from rlbook import checks, td
from rlbook.agents.config import inherited, refused, scheduled, setting, weight, whole
from rlbook.agents.dqn import DQN, DQNConfig
from rlbook.experience import Demonstrations, Sample, join_samples
from rlbook.experience.demonstrated import Demonstrated, as_batch
from rlbook.experience.environments import EnvSource
from rlbook.experience.trees import equal
from rlbook.schedules import Schedule
from rlbook.training.history import average

PRETRAINING_ROUND = 50  # updates between two chances to report, save or be interrupted


@dataclass(frozen=True)
class DQfDConfig(DQNConfig):
    """DQfD's settings."""

    epsilon: float | Schedule = inherited(DQNConfig, "epsilon", 0.1)
    learning_starts: int = inherited(DQNConfig, "learning_starts", 0)
    double: bool = inherited(DQNConfig, "double", True)
    n_steps: int = inherited(DQNConfig, "n_steps", 10)
    action_mask: bool = refused(False, "demonstrations hold no masks for its targets to obey")
    pretraining_updates: int = setting(
        1000, whole, "updates on the demonstrations alone, before the first step"
    )
    demonstration_share: float = setting(0.25, checks.fraction, "their share of every later batch")
    margin: float = setting(
        0.1, weight, "how far a demonstrated action should lead, in the environment's units"
    )
    margin_weight: float | Schedule = setting(1.0, scheduled(), "the weight of the margin loss")
    one_step_weight: float = setting(1.0, weight, "the weight of the one-step loss")
    n_step_weight: float = setting(1.0, weight, "the weight of the n-step loss")
    weight_decay: float = setting(1e-5, weight, "the weight of half the sum of the squared parameters")


class MixedSample(NamedTuple):
    """B steps, each with one reward and with n. `is_shown` marks the demonstrated ones, and `weight` is Sample's."""

    one_step: Sample
    n_step: Sample
    is_shown: Tensor
    weight: Tensor


class DQfD(DQN):
    """A DQN that first learns from demonstrations, and then keeps them in every batch. For Discrete actions.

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
        is_file = not isinstance(demonstrations, Demonstrations)
        shown: Any = Demonstrations.load(demonstrations) if is_file else demonstrations
        if self._env_maker is None:
            shown.check_spaces(self.observation_space, self.action_space)
        else:
            with closing(self.make_env()) as example:
                shown.check(example)
        self.demonstrated.fill(as_batch(shown, self.observations, self.actions))

    def build(self) -> None:
        super().build()
        self.optimiser.param_groups[0]["weight_decay"] = self.config.weight_decay
        self.demonstrated = Demonstrated(self.new_buffer)

    def adopt(self, checkpoint: dict[str, Any], **overrides: Any) -> Self:
        given = self.demonstrated.replay
        super().adopt(checkpoint, **overrides)
        saved = self.demonstrated.replay
        if given is not None and (saved is None or not equal(given.columns["obs"], saved.columns["obs"])):
            advice = "To change them, call use_demonstrations afterwards"
            warnings.warn(
                f"the checkpoint's demonstrations have replaced the agent's. {advice}", stacklevel=3
            )
        return self

    def parts(self) -> dict[str, Any]:
        return {**super().parts(), "demonstrated": self.demonstrated}

    # Pre-training

    @property
    def pretraining_left(self) -> int:
        """How many updates on the demonstrations alone are still to come."""
        if self.demonstrated.replay is None:
            raise ValueError(
                "DQfD needs demonstrations= to learn: a Demonstrations, or the path of their file"
            )
        return max(0, self.config.pretraining_updates - self.demonstrated.updates)

    def pretrain(self) -> None:
        """Finish pre-training, without a step in the environment. `learn` and `observe` do this if you have not."""
        while self.pretraining_left:
            self._pretrain_one_round()

    def _pretrain_one_round(self) -> None:
        config, metrics = self.config, []
        # The target network keeps the pace that it will have later.
        steps_per_update = config.train_freq * config.n_envs / config.gradient_steps
        with self.random.own_torch_state():
            for _ in range(min(PRETRAINING_ROUND, self.pretraining_left)):
                metrics.append(self.learn_from_both(config.batch_size))
                done = self.demonstrated.updates = self.demonstrated.updates + 1
                self.refresh_target(int((done - 1) * steps_per_update), int(done * steps_per_update))
        self.history.add_metrics({"pretraining_loss": average(metrics)["loss"]}, self.steps)

    def advance(self) -> None:
        if self.pretraining_left:
            self._pretrain_one_round()
        else:
            super().advance()

    def observe(self, *step: Any, **named: Any) -> None:
        self.pretrain()
        super().observe(*step, **named)

    # Learning

    def learn_from_replay(self) -> dict[str, float]:
        return self.learn_from_both(math.ceil(self.config.demonstration_share * self.config.batch_size))

    def learn_from_both(self, n_shown: int) -> dict[str, float]:
        """One update on `n_shown` demonstrated steps, with the rest of the batch from the agent's own."""
        sizes = {self.demonstrated.replay: n_shown, self.replay: self.config.batch_size - n_shown}
        drawn = {replay: self.draw(replay, size) for replay, size in sizes.items() if size}
        if self.config.prioritised:
            drawn = self.on_one_scale(drawn)
        n_step = join_samples(drawn.values())
        one_step = join_samples(replay.first_steps(x) for replay, x in drawn.items())
        is_shown = torch.arange(self.config.batch_size, device=self.device) < n_shown
        metrics, priorities = self.learn_from(MixedSample(one_step, n_step, is_shown, n_step.weight))
        if self.config.prioritised:
            for (replay, sample), own in zip(
                drawn.items(), priorities.split([sizes[x] for x in drawn]), strict=True
            ):
                replay.update_priorities(sample.place, own)
        return metrics

    def on_one_scale(self, drawn: dict[Any, Sample]) -> dict[Any, Sample]:
        """Each buffer divides its weights by its own largest, which would change its share of the loss."""
        beta = self.now(self.config.priority_beta)
        scales = {replay: replay.weight_scale(beta) for replay in drawn}
        largest = max(scales.values())
        return {
            replay: sample._replace(weight=sample.weight * (scales[replay] / largest))
            for replay, sample in drawn.items()
        }

    def loss(self, sample: MixedSample) -> tuple[Tensor, Tensor]:  # type: ignore
        one_step, n_step, is_shown, _ = sample
        config, table = self.config, self.online(self.features(one_step.obs))
        q = td.pick(table, one_step.action)
        near, far = (
            checks.shaped("targets", self.targets(steps), q.shape) - q for steps in (one_step, n_step)
        )
        shortfall = config.reward_scale * td.margin_loss(
            self.to_returns(table), one_step.action, config.margin
        )
        values = config.one_step_weight * near.square() + config.n_step_weight * far.square()
        return values + self.now(config.margin_weight) * is_shown * shortfall, near.detach().abs()
