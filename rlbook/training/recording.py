"""A policy at play, as a GIF."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import gymnasium
from PIL import Image

from gridworld.files import FilePath, replacing
from rlbook.experience.environments import EnvSource, env_maker, env_seeds
from rlbook.training.evaluation import Player, undisturbed

SHORTEST_FRAME = 20  # milliseconds: browsers slow anything quicker down to 100


def record(
    policy: Any,
    path: FilePath,
    env: EnvSource | None = None,
    *,
    seed: int | None = 0,
    max_steps: int = 1000,
    action_mask: bool | None = None,
    greedy: bool = True,
) -> float:
    """Write the first episode that `evaluate` would play to a GIF, and return its total reward.

    An env that is not an id must have `render_mode="rgb_array"`. The other arguments are those of `evaluate`.
    """
    rewards: list[float] = []

    def frames(world: gymnasium.Env) -> Iterator[Image.Image]:
        for reward in Player(policy, action_mask, greedy).play(world, env_seeds(seed, 1)[0], max_steps):
            rewards.append(reward)
            yield Image.fromarray(world.render())  # type: ignore

    with closing(_drawable(policy, env)) as world, undisturbed(policy, seed), replacing(path) as partial:
        duration = max(SHORTEST_FRAME, 1000 / world.metadata.get("render_fps", 30))
        images = frames(world)
        next(images).save(partial, "GIF", save_all=True, append_images=images, duration=duration, loop=0)
    return sum(rewards)


def _drawable(policy: Any, env: EnvSource | None) -> gymnasium.Env:
    source = getattr(policy, "env_id", None) if env is None else env
    if source is None and not hasattr(policy, "make_env"):
        raise ValueError("this policy has no environment of its own: pass env=")
    world = policy.make_env() if source is None else env_maker(source)()
    if isinstance(source, str) and "rgb_array" in world.metadata.get("render_modes", ()):
        world.close()
        return gymnasium.make(source, render_mode="rgb_array")
    if world.render_mode != "rgb_array":
        world.close()
        raise ValueError(
            'a recording needs an environment that offers, and was made with, render_mode="rgb_array"'
        )
    return world
