"""How much memory it takes to save and to load a large replay buffer. For Linux, which reports its peak in KB.

python benchmarks/checkpoints.py
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from gymnasium import spaces

import rlbook

STEPS = 9500
FRAMES = spaces.Box(0, 255, (4, 84, 84), np.uint8)
BUFFER_BYTES = 2 * STEPS * 4 * 84 * 84


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(task: str, path: str) -> None:
    """Print the rise in this process's peak memory, in buffers."""
    agent = rlbook.DQN((FRAMES, spaces.Discrete(2)), buffer_size=STEPS)
    before = peak_bytes()
    if task == "save":
        for column in agent.replay.columns.values():
            column.fill_(1)
        agent.replay.added = STEPS
        agent.save(path, replay=True)
    else:
        rlbook.load(path)
    print(f"{task}: {(peak_bytes() - before) / BUFFER_BYTES:.2f} buffers of {BUFFER_BYTES / 1e6:.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as folder:
            for task in ("save", "load"):  # each in a new process, as a peak never falls
                subprocess.run([sys.executable, __file__, task, Path(folder, "agent.pt")], check=True)
