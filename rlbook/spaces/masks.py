"""Which actions are legal. A mask is bool [A], with True for a legal action, counted from the space's first."""

from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import Space, spaces

from rlbook.spaces.leaves import SpaceError


def mask_size(space: Space) -> int:
    """Return the number of actions, or raise SpaceError if the space cannot have a mask."""
    if not isinstance(space, spaces.Discrete):
        raise SpaceError(f"an action mask needs Discrete actions, but got {space}")
    return int(space.n)


def count_actions(space: Space, agent_name: str) -> int:
    """Return A, for an agent that takes a maximum over the actions, or raise SpaceError."""
    if not isinstance(space, spaces.Discrete):
        raise SpaceError(
            f"{agent_name} needs Discrete actions, to take a maximum over, but got {space}. "
            "BDQ, PPO and SAC take other actions"
        )
    return int(space.n)


def checked_mask(mask: Any, space: Space) -> np.ndarray:
    """Return a copy of a mask, as bool [A]."""
    found = np.array(mask)
    size = mask_size(space)
    legal = found == 1
    if found.shape != (size,) or not (legal | (found == 0)).all():
        raise ValueError(
            f"an action mask must have a 0 or 1 for each of the {size} actions, not {mask!r:.80}"
        )
    if not legal.any():
        raise ValueError("the action mask allows nothing, though the episode has not terminated")
    return legal


def read_mask(env: gymnasium.Env, info: dict[str, Any], terminated: bool = False) -> np.ndarray:
    """Return the mask of the state that an env is in. After a termination it counts for nothing, and need not exist."""
    if terminated:
        return np.ones(mask_size(env.action_space), bool)
    if "action_mask" in info:
        return checked_mask(info["action_mask"], env.action_space)
    if env.has_wrapper_attr("action_masks"):
        return checked_mask(env.get_wrapper_attr("action_masks")(), env.action_space)
    raise ValueError(
        'action_mask=True needs an info["action_mask"] from both reset and step, or a method env.action_masks()'
    )


def masked(scores: torch.Tensor, mask: torch.Tensor | None) -> torch.Tensor:
    """Return values or logits [..., A] with −inf for each illegal action, which no maximum or softmax will pick."""
    return scores if mask is None else scores.masked_fill(~mask, -torch.inf)


@dataclass(frozen=True)
class MaskRules:
    """Says whether an agent can obey masks, and whether it has learned with them and so needs them."""

    agent_name: str
    space: Space
    can_obey: bool
    is_required: bool

    def __post_init__(self) -> None:
        if self.is_required:
            self._refuse_unless_obeyed()

    def _refuse_unless_obeyed(self) -> None:
        if not self.can_obey:
            raise ValueError(
                f"{self.agent_name} cannot obey an action_mask: use DQN or PPO, with Discrete actions"
            )
        mask_size(self.space)

    def check_given(self, mask: Any, needed: bool) -> None:
        """Raise ValueError for a mask that would be ignored, or for none where the answer depends on one."""
        if mask is not None:
            self._refuse_unless_obeyed()
        elif needed and self.is_required:
            raise ValueError("this agent learned with action masks, so it needs mask=")

    def pack(self, mask: Any, device: torch.device, needed: bool = False) -> torch.Tensor | None:
        """Return one observation's mask as bool [1, A], or None if there is none."""
        self.check_given(mask, needed)
        return None if mask is None else torch.from_numpy(checked_mask(mask, self.space))[None].to(device)
