"""Worker processes that start from a notebook, share tensors, report their errors, and are never left behind."""

import os
import signal
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing import Pipe, current_process
from typing import Any

import cloudpickle
from joblib.externals.loky.backend.process import LokyProcess

from rlbook.copying import dumps
from rlbook.processes import surroundings
from rlbook.processes.interrupts import SAVE_SECONDS, end_with, family, interrupts_ignored, kill
from rlbook.processes.startup import lasting_imports

Job = Callable[["Parent", Any], Any]
GRACE_SECONDS = 2.0
LISTEN_SECONDS = 0.5  # the longest wait for a message before looking up. One that arrives is read at once


class WorkerError(RuntimeError):
    """A worker process raised an exception, or died."""


class Parent:
    """A worker's line to the process that started it."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._unread = []
        self._is_closed = False

    def send(self, message: Any) -> None:
        """Send any value, by copy. This waits if the parent has left many unread, and does nothing if it has gone."""
        with suppress(ConnectionError):
            self._connection.send_bytes(dumps(("message", message)))

    def receive(self, wait: bool = False) -> list[Any]:
        """The messages that have arrived, which may be none. With `wait`, none means that the parent has gone."""
        self._read()
        while wait and not (self._unread or self._is_closed):
            self._read(LISTEN_SECONDS)
        messages = self._unread
        self._unread = []
        return messages

    def has_gone(self) -> bool:
        """Whether the parent has hung up or died. A job that runs for long should ask often, and then return."""
        self._read()
        return self._is_closed

    def _read(self, patience: float = 0.0) -> None:
        try:
            while not self._is_closed and self._connection.poll(patience):
                self._unread.append(cloudpickle.loads(self._connection.recv_bytes()))
                patience = 0.0
        except (EOFError, OSError):
            self._is_closed = True


class Workers:
    """Runs `job(parent, shared)` for each job, in a freshly spawned process that sees what this one sees.

    Use it in a `with` block, or call `close`.

    Args:
        jobs: Functions, which are copied with all that they refer to, even if defined in a notebook's cells.
        shared: Tensors, or a list, tuple or dict of them. They are moved to shared memory, and not copied.
        uses_torch: Import torch first, and give it one thread.

    Attributes:
        pids: The id of each process.
    """

    def __init__(self, jobs: Sequence[Job], shared: Any = None, *, uses_torch: bool = True) -> None:
        try:
            packed = [dumps(job) for job in jobs]
        except Exception as error:
            raise TypeError(f"the job cannot be sent to a worker process: {error}") from error
        self._processes: list[Any] = []
        self._connections: dict[int, Any] = {}  # of the workers that are still running
        try:
            for number in range(len(jobs)):
                self._start(number, uses_torch)
            here = surroundings.capture()
            for number, job in enumerate(packed):
                with suppress(ConnectionError):  # it has died, which `receive` will report
                    # Connection.send hands a tensor over as shared memory. cloudpickle would copy it silently.
                    self._connections[number].send((job, here, shared))
        except BaseException:
            self.close()
            raise
        self.pids: list[int] = [process.pid for process in self._processes]

    def _start(self, number: int, uses_torch: bool) -> None:
        self._connections[number], theirs = Pipe()
        # Unlike multiprocessing's own spawn, loky's does not run the main script again, and works in `run_seeds`.
        process = LokyProcess(target=_run, args=(theirs, os.getpid(), uses_torch), daemon=True)
        with interrupts_ignored(), theirs:
            process.start()
        self._processes.append(process)

    @property
    def running(self) -> bool:
        """Whether any job has yet to be seen to finish, by `receive`."""
        return bool(self._connections)

    def send(self, number: int, message: Any) -> None:
        """Send a worker any value, by copy. This waits if it has left many unread, and does nothing if it has gone."""
        if (connection := self._connections.get(number)) is not None:
            with suppress(OSError):
                connection.send_bytes(dumps(message))

    def receive(self) -> Iterator[Any]:
        """The messages that have arrived, without waiting. Raises WorkerError on meeting a worker's failure."""
        for number in list(self._connections):
            while number in self._connections and (news := self._read(number)):
                kind, content = news
                if kind == "message":
                    yield content
                    continue
                self._connections.pop(number).close()
                if kind == "failure":
                    raise WorkerError(f"worker {number} {content}")

    def wait_for(self, number: int) -> Any:
        """One worker's next message, however long it takes. Raises WorkerError if there will be none."""
        if number not in self._connections:
            raise WorkerError(f"worker {number} has been closed")
        while not (news := self._read(number, LISTEN_SECONDS)):
            pass
        if news[0] != "message":
            self._connections.pop(number).close()
            raise WorkerError(f"worker {number} {news[1] or 'has finished'}")
        return news[1]

    def _read(self, number: int, patience: float = 0.0) -> tuple[str, Any] | None:
        process = self._processes[number]
        connection = self._connections[number]
        was_alive = process.is_alive()  # asked first, since it may send a last message and exit at any moment
        with suppress(EOFError, OSError):
            if connection.poll(patience):
                return cloudpickle.loads(connection.recv_bytes())
        if was_alive:
            return None
        return (
            "failure",
            f"died with exit code {process.exitcode}: it was killed, ran out of memory or crashed",
        )

    def close(self) -> None:
        """Hang up on the workers. Any that go on are told to stop, given time to save, and then killed."""
        members = [
            member for process in self._processes if process.is_alive() for member in family(process.pid)
        ]
        while self._connections:
            self._connections.popitem()[1].close()
        try:
            self._wait(GRACE_SECONDS)
            for process in self._processes:
                process.terminate()
            self._wait(SAVE_SECONDS)
        finally:  # even if Ctrl-C cuts the wait short
            kill(members)
            for process in self._processes:
                process.join()

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for process in self._processes:
            process.join(max(0, deadline - time.monotonic()))

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _run(connection: Any, parent_pid: int, uses_torch: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with(parent_pid)
    current_process().daemon = False  # a simulator may need to start processes of its own
    try:
        with lasting_imports():
            if uses_torch:
                import torch

                torch.set_num_threads(1)
            packed, caller, shared = connection.recv()
            surroundings.install(caller)
            job = cloudpickle.loads(packed)
        job(Parent(connection), shared)
        ending = "done", None
    except BaseException as error:
        ending = "failure", f"raised {error!r}\n\n{traceback.format_exc()}"
    with suppress(OSError):  # the parent has gone
        connection.send_bytes(dumps(ending))
