"""The training loop, and what it keeps: history, evaluations and checkpoint files."""

from rlbook.processes.workers import WorkerError, Workers
from rlbook.training.evaluation import evaluate
from rlbook.training.history import History
from rlbook.training.loop import Learner, train
from rlbook.training.recording import record

__all__ = ["History", "Learner", "WorkerError", "Workers", "evaluate", "record", "train"]
