"""What the actor tells the learner, and the queue that it goes through."""

import queue
from typing import Any, NamedTuple

from rlbook.agents.common.sources import Tally


class Transition(NamedTuple):
    """One step of play.

    Attributes:
        step: The fields of a Batch as NumPy arrays, [1, 1, ...].
        tally: The step's count, with its episode if that stopped here.
        after_gap: Whether this step does not follow on from the last one that was sent.
    """

    step: tuple
    tally: Tally
    after_gap: bool = False


class NewMatch(NamedTuple):
    """A match begins."""

    opponent: str | int


class Shutdown(NamedTuple):
    """There will be nothing more."""


class Outbox:
    """A queue that never makes its sender wait. It holds a limited number of transitions, and drops any more.

    A transition takes up room until the learner has stored it, wherever it is on the way. Other messages are
    rare and must not be lost, so they need no room.

    Args:
        size: How many transitions may be on their way.
        stored: A counter of one number, which the learner raises for each transition that it stores.

    Attributes:
        dropped: How many transitions have been dropped.
    """

    def __init__(self, size: int, stored: Any) -> None:
        self.size = size
        self.stored = stored
        self.accepted = 0
        self.dropped = 0
        self._messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._has_gap = False

    def put(self, message: Transition | NewMatch | Shutdown) -> None:
        if isinstance(message, Transition):
            if self.accepted - int(self.stored) >= self.size:
                self.dropped = self.dropped + 1
                self._has_gap = True
                return
            message = message._replace(after_gap=message.after_gap or self._has_gap)
            self.accepted = self.accepted + 1
            self._has_gap = False
        self._messages.put(message)

    def take(self) -> Transition | NewMatch | Shutdown:
        """Wait for the oldest message."""
        return self._messages.get()
