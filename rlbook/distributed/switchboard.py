"""Rank 0 serving all the others, without ever waiting for one of them."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rlbook.distributed.ranks import RankError, Ranks


class Switchboard:
    """A thread for each other rank, which sends it `reply(its last message)` and waits for its next message.

    The first reply is to None. A rank may get one message ahead of `collect`, and then has to wait for its reply.
    """

    def __init__(self, ranks: Ranks, reply: Callable[[Any], Any]) -> None:
        self._ranks = ranks
        self._reply = reply
        self._closing = threading.Event()
        self._trays = {rank: queue.Queue(maxsize=1) for rank in range(1, ranks.count)}
        self._threads = [threading.Thread(target=self._serve, args=(k,), daemon=True) for k in self._trays]
        for thread in self._threads:
            thread.start()

    def _serve(self, rank: int) -> None:
        message = None
        try:
            while not self._closing.is_set():
                self._ranks.send(self._reply(message), rank)
                self._trays[rank].put(message := self._ranks.receive(rank))
            self._ranks.send(self._farewell, rank)
        except Exception as error:
            self._trays[rank].put(error)

    def collect(self) -> list[Any]:
        """The messages that are waiting, at most one from each rank. Raises RankError if a rank has been lost."""
        messages = [tray.get() for tray in self._trays.values() if not tray.empty()]
        for message in messages:
            if isinstance(message, Exception):
                raise message
        return messages

    def close(self, farewell: Any) -> None:
        """Answer each rank's next message with `farewell`. What was not collected is dropped."""
        self._farewell = farewell
        self._closing.set()
        for thread in self._threads:
            while thread.is_alive():
                with suppress(RankError):  # the work is over, so a rank that is lost now costs nothing
                    self.collect()
                thread.join(0.01)
