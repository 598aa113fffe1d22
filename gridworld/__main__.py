"""`python -m gridworld cliff`: play a map by keyboard."""

import argparse
import contextlib
import tempfile
from collections.abc import Callable
from pathlib import Path

from gridworld.catalog import MAPS
from gridworld.console import print_any_text
from gridworld.demonstrations import Demonstrations, Step
from gridworld.env import GridWorld
from gridworld.observations import OBSERVERS
from gridworld.parser import LEGENDS


def _recorder(env: GridWorld, path: Path) -> Callable[[list[Step]], None]:
    """A function that adds an episode to a file. A file that will not do is refused now, before anyone has played."""
    if path.exists():
        Demonstrations.load(path).check(env)
    path.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path.parent).close()

    def keep(steps: list[Step]) -> None:
        new = Demonstrations.from_steps(env.observation_space, env.action_space, steps)
        try:
            both = Demonstrations.load(path) + new if path.exists() else new
            both.save(path)
            print(f"{path} now holds {both}.", flush=True)
        except (ValueError, OSError) as error:  # someone has just played this episode, so do not lose it
            new.save(spare := Path(tempfile.mkdtemp()) / path.name)
            print(f"The episode is in {spare} instead: {error}", flush=True)

    return keep


def main(arguments: list[str] | None = None) -> None:
    print_any_text()
    parser = argparse.ArgumentParser(prog="python -m gridworld", description="Play a GridWorld by keyboard.")
    parser.add_argument("map", nargs="?", default="four-rooms", help=f"a file, or one of {', '.join(MAPS)}")
    parser.add_argument("--actions", default="compass", choices=["compass", "king", "turn-forward-jump"])
    parser.add_argument("--slip", type=float, default=0.0, help="the chance of moving sideways instead")
    parser.add_argument("--legend", default="default", choices=list(LEGENDS), help="how a file names cells")
    parser.add_argument("--seed", type=int, help="makes slips and starts repeatable")
    parser.add_argument(
        "--record", type=Path, metavar="FILE", help="add each episode to this .npz of demonstrations"
    )
    parser.add_argument(
        "--obs", default="index", choices=list(OBSERVERS), help="what a recording holds of each state"
    )
    options = parser.parse_args(arguments)
    if options.map not in MAPS and not Path(options.map).expanduser().exists():
        parser.error(f"{options.map!r} is neither a file nor one of {', '.join(MAPS)}")
    settings = {"actions": options.actions, "slip": options.slip, "obs": options.obs}
    try:
        if options.map in MAPS:
            env = GridWorld(options.map, **settings)
        else:
            env = GridWorld.from_file(options.map, legend=options.legend, **settings)
        keep = _recorder(env, options.record.expanduser()) if options.record else lambda steps: None
        from gridworld.keyboard import play, pygame
    except (ValueError, OSError, ImportError) as error:
        parser.error(str(error))
    pygame.display.init()
    if pygame.display.get_driver() == "offscreen":  # what SDL falls back to: an invisible window
        parser.error("there is no display to open a window on")
    play(env, options.actions, options.seed, keep)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
