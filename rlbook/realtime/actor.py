"""The actor's side: answer at once, whatever the learner is doing."""

import atexit
import pickle
import threading
import time
import warnings
from collections import deque
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
import torch

from rlbook import checks
from rlbook.agents.common.sources import OwnLoop
from rlbook.agents.sac import SAC
from rlbook.copying import dumps
from rlbook.processes.workers import Parent
from rlbook.realtime.learner import Learner
from rlbook.realtime.messages import NewMatch, Outbox, Shutdown, Transition
from rlbook.realtime.weights import unpack_weights
from rlbook.spaces.trees import tree_map
from rlbook.training import WorkerError, Workers
from rlbook.training.checkpoint import FilePath, file_to_write

LISTEN_SECONDS = 0.01


class Actor:
    """Plays with an agent, while a copy of it learns in another process. No method but `close` waits for that copy.

    Starting takes a few seconds. Use it in a `with` block, or call `close`.

    Args:
        agent: A RecurrentSAC or SAC, which may be built from a pair of spaces. It gets each new set of weights.
        checkpoint: Where the learner saves, once a minute and when it stops.
        queue_size: How many transitions may wait for the learner. Any more are dropped.
        publish_every: The most updates that the learner makes between two looks at the queue.

    Attributes:
        version: Of the weights in use. It is 0 until the learner's first arrive.
        error: None, or the WorkerError that the learner died of. The actor warns once, and plays on.
        pid: The learner's process id.
    """

    def __init__(
        self,
        agent: SAC,
        checkpoint: FilePath | None = None,
        *,
        queue_size: int = 1024,
        publish_every: int = 8,
    ) -> None:
        if not isinstance(agent, SAC):
            raise TypeError(f"an Actor needs a RecurrentSAC or a SAC, not a {type(agent).__name__}")
        if agent.config.n_envs != 1:
            raise ValueError(f"an Actor plays one game, so it needs n_envs=1, not {agent.config.n_envs}")
        path = None if checkpoint is None else file_to_write(checkpoint)
        stored = torch.zeros((), dtype=torch.int64)
        self.agent = agent
        self.version = 0
        self.error = None
        self._outbox = Outbox(checks.count("queue_size", queue_size), stored)
        self._newest: deque[np.ndarray] = deque(maxlen=1)
        self._has_warned = self._is_closed = False
        self._begin_episode()

        learner = Learner(agent, path, checks.count("publish_every", publish_every))
        # The learner steps no environment, and a game may well hold something that cannot be pickled.
        pickled = dumps(learner, without=[agent.env_maker, agent.source])
        self._workers = Workers([partial(_learn, pickled)], stored)
        (self.pid,) = self._workers.pids
        # Both directions can block, so each has a thread, and neither is the caller's.
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._send, self._listen)]
        for thread in self._threads:
            thread.start()
        atexit.register(self.close)  # a script that ends or crashes without closing still gets its checkpoint

    @property
    def dropped(self) -> int:
        """How many transitions found the queue full."""
        return self._outbox.dropped

    def act(self, obs: Any, greedy: bool = False) -> Any:
        """An action for one observation, by the newest weights that have arrived."""
        self._catch_up()
        return self.agent.act(obs, greedy)

    def observe(
        self, obs: Any, action: Any, reward: float, next_obs: Any, terminated: bool, truncated: bool
    ) -> None:
        """Report a step. An `obs` that is not the last `next_obs` starts an episode."""
        batch, tally, follows = self._loop.take(obs, action, reward, next_obs, terminated, truncated)
        step = tuple(tree_map(torch.Tensor.numpy, field) for field in batch)
        self._put(Transition(step, tally, after_gap=not follows))
        if terminated or truncated:
            self.agent.reset()

    def new_match(self, opponent: str | int) -> None:
        """Begin a match. The learner forgets its replay if the opponent is not the last match's."""
        if not isinstance(opponent, str | Integral):
            raise TypeError(f"an opponent's id is a string or a whole number, not {opponent!r:.60}")
        self._put(NewMatch(opponent))  # type: ignore
        self._begin_episode()

    def close(self, timeout: float = 60.0) -> None:
        """Let the learner store what is queued, save, and stop. After `timeout` seconds it is killed."""
        if self._is_closed:
            return
        atexit.unregister(self.close)
        self._put(Shutdown())
        try:
            self._threads[1].join(timeout)
        finally:
            self._is_closed = True
            self._threads[1].join(1)
            if self._workers.running and self.error is None:
                self.error = WorkerError("it was killed before it had finished, and may not have saved")
            self._workers.close()
        self._catch_up()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin_episode(self) -> None:
        self.agent.reset()
        self._loop = OwnLoop(self.agent.observations, self.agent.actions, self.agent.config)

    def _put(self, message: Transition | NewMatch | Shutdown) -> None:
        if self._is_closed:
            raise ValueError("this Actor is closed: it can still act, but has no learner to report to")
        self._outbox.put(message)

    def _catch_up(self) -> None:
        """Weights change only here, between actions, and only to an array that has arrived whole."""
        if self._newest:
            self.version = unpack_weights(self.agent, self._newest.pop())
        if self.error is not None and not self._has_warned:
            self._has_warned = True
            message = f"the learner has stopped, and the actor keeps version {self.version}: {self.error}"
            warnings.warn(message, RuntimeWarning, stacklevel=3)

    def _send(self) -> None:
        message = None
        while not isinstance(message, Shutdown):
            self._workers.send(0, message := self._outbox.take())

    def _listen(self) -> None:
        try:
            while self._workers.running and not self._is_closed:
                self._newest.extend(self._workers.receive())
                time.sleep(LISTEN_SECONDS)
        except WorkerError as error:
            self.error = error


def _learn(pickled: bytes, parent: Parent, stored: torch.Tensor) -> None:
    pickle.loads(pickled).run(parent, stored)
