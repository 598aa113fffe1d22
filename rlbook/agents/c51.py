"""C51 (Bellemare, Dabney and Munos, 2017): the probabilities of a fixed list of returns."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from rlbook import checks, td
from rlbook.agents.common.config import inherited, refused, setting
from rlbook.agents.common.units import ValueUnits
from rlbook.agents.distributional import DistributionalDQN, TableNetwork, mean
from rlbook.agents.dqn import DQNConfig
from rlbook.experience import Sample
from rlbook.schedules import Schedule
from rlbook.spaces.trees import Tree
from rlbook.stacking import anywhere, on_whole_stack

_NO_UNITS = "the network gives probabilities, so set v_min and v_max instead"


@dataclass(frozen=True)
class C51Config(DQNConfig):
    """C51's settings."""

    learning_rate: float | Schedule = inherited(DQNConfig, "learning_rate", 3e-3)
    reward_scale: float = refused(1.0, _NO_UNITS)
    rescale: bool = refused(False, _NO_UNITS)
    n_atoms: int = setting(
        51, partial(checks.count, least=2), "how many returns, or atoms, get a probability"
    )
    v_min: float = setting(
        -10.0, checks.number, "the lowest atom: in reward units if given, and else in their measured size"
    )
    v_max: float = setting(10.0, checks.number, "the highest atom, in the same units as v_min")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.v_min >= self.v_max:
            raise ValueError(f"v_min must be below v_max, but they are {self.v_min:g} and {self.v_max:g}")

    def scales_rewards(self, given: Collection[str]) -> bool:
        has_range = "v_min" in given or "v_max" in given
        return has_range or super().scales_rewards(given)


class CategoricalTable(TableNetwork):
    """Maps features to each action's logits for N fixed returns, the atoms: [B, A, N]."""

    atoms: Tensor

    def __init__(self, network: nn.Module, config: C51Config, units: ValueUnits) -> None:
        super().__init__(network, config.n_atoms, config.dueling)
        self.units = units
        self.register_buffer(
            "atoms", torch.linspace(config.v_min, config.v_max, config.n_atoms), persistent=False
        )

    def outcomes(self, features: Tree) -> tuple[Tensor, Tensor]:
        probs = self(features).softmax(dim=-1)
        return self.units.to_returns(self.atoms).expand_as(probs), probs


class C51(DistributionalDQN):
    """C51 learns a probability for each of `n_atoms` returns from `v_min` to `v_max`, for Discrete actions.

    See `Agent` for the arguments, and `C51Config` for the settings.
    """

    config_class = C51Config
    config: C51Config  # type: ignore
    online: CategoricalTable  # type: ignore

    def __init__(self, env: Any, **arguments: Any) -> None:
        self._has_own_range = "v_min" in arguments or "v_max" in arguments
        self._has_warned = False
        super().__init__(env, **arguments)

    def q_network(self) -> nn.Module:
        network = self.new_network(self.n_rows * self.config.n_atoms)
        return CategoricalTable(network, self.config, self.units).to(self.device)

    def value_networks(self) -> list[nn.Module]:
        """Probabilities cannot be scaled. If the range of the atoms grows, they have to be learned again."""
        return []

    def targets(self, sample: Sample) -> Tensor:
        """Return the probability that each atom should have, [B, N]."""
        returns, probs = self.target_outcomes(sample)
        self._check_range(mean(returns, probs), sample.discount)
        return td.project_distribution(probs, self.to_outputs(returns), self.online.atoms)

    def loss(self, sample: Sample) -> tuple[Tensor, Tensor]:
        logits = td.pick_vector(self.online(self.features(sample.obs)), sample.action)
        targets = checks.shaped("targets", self.targets(sample), logits.shape)
        cross_entropy = -(targets * logits.log_softmax(dim=-1)).sum(dim=-1)
        # The priority is the KL divergence, which falls to 0 once a step is learned. The cross-entropy does not.
        kl = cross_entropy.detach() - torch.special.entr(targets).sum(dim=-1)
        return cross_entropy, kl.clamp(min=0)

    def _check_range(self, values: Tensor, discount: Tensor) -> None:
        """The projection clips returns without a word, and an agent whose values are all clipped learns nothing."""
        low = self.units.size * self.config.v_min
        high = self.units.size * self.config.v_max
        # What is clipped from each target is lost 1 / (1 − discount) times over, as the next target builds on it.
        beyond = (values - values.clamp(low, high)).abs() / (1 - discount).clamp(min=1e-3)
        if not self._has_warned and anywhere(beyond.max() > 0.02 * (high - low)):
            self._report_clipping(values, beyond / (high - low), self.units.size * torch.ones_like(values))

    @on_whole_stack
    def _report_clipping(self, values: Tensor, beyond: Tensor, sizes: Tensor) -> None:
        worst = beyond.nan_to_num().argmax()
        size = sizes.take(worst)
        message = (
            f"a target's mean is {values.take(worst):.3g}, so it was clipped to the atoms' range. "
            f"Widen v_min={size * self.config.v_min:g} and v_max={size * self.config.v_max:g}"
        )
        if not self._has_own_range:  # a range that the user chose may clip on purpose
            raise ValueError(message)
        self._has_warned = True
        warnings.warn(message, RuntimeWarning, stacklevel=2)
