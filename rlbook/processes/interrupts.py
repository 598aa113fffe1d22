"""How a job is stopped: by Ctrl-C, by the system, or by the end of the process that started it."""

import os
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import Any

import psutil

# What Slurm, docker stop, a closed terminal and a limit on CPU time send. Windows lacks most of them.
_NAMES = ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGXCPU", "SIGUSR1", "SIGUSR2", "SIGBREAK")
TERMINATIONS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
ROUND_SECONDS = 2.0  # how long a round may go on after one of them, since a kill usually follows
SAVE_SECONDS = 4.0  # how long one of our own processes has, between being told to stop and being killed
WATCH_SECONDS = 0.5


class Terminated(SystemExit):
    """The system has told this process to end. The exit code is the shell's for that signal."""

    def __init__(self, number: int) -> None:
        super().__init__(128 + number)


@contextmanager
def _handled_by(handler: Any, numbers: Iterable[int]) -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # only it may handle signals
            for number in numbers:
                if (before := signal.signal(number, handler)) is not None:
                    stack.callback(signal.signal, number, before)
        yield


def _unhandled_terminations() -> list[int]:
    """A handler of the user's own stays in charge, and so does `nohup`."""
    return [number for number in TERMINATIONS if signal.getsignal(number) == signal.SIG_DFL]


def interrupts_ignored() -> AbstractContextManager[None]:
    """Ctrl-C goes to every process in the group. One started in here ignores it, and leaves it to the parent."""
    return _handled_by(signal.SIG_IGN, [signal.SIGINT])


def terminations_raised() -> AbstractContextManager[None]:
    """Inside, the first SIGTERM or its like raises Terminated, so that `with` and `finally` can tidy up."""
    heard: list[int] = []

    def stop(number: int, _: Any) -> None:
        heard.append(number)
        if len(heard) == 1:
            raise Terminated(number)

    return _handled_by(stop, _unhandled_terminations())


class StopRequest:
    """What `patient_interrupts` has heard. It is true once the job has been asked to stop."""

    def __init__(self) -> None:
        self.interrupted = False
        self.termination: int | None = None
        self._deadline = 0.0
        self._is_deferred = False
        self._alarm: threading.Timer | None = None

    def __bool__(self) -> bool:
        return self.interrupted or self.termination is not None

    def hear(self, number: int, _: Any) -> None:
        if number == signal.SIGINT:
            if self and not self._is_deferred:
                raise KeyboardInterrupt
            self.interrupted = True
        elif self.termination is None:
            self.termination = number
            self._set_alarm(number)
        elif time.monotonic() >= self._deadline and not self._is_deferred:
            self.raise_if_terminated()

    def _set_alarm(self, number: int) -> None:
        """Hear the signal again once the round has had its time."""
        self._deadline = time.monotonic() + ROUND_SECONDS
        if hasattr(signal, "pthread_kill"):
            self._alarm = threading.Timer(ROUND_SECONDS, signal.pthread_kill, [threading.get_ident(), number])
            self._alarm.start()

    def cancel_alarm(self) -> None:
        if self._alarm is not None:
            self._alarm.cancel()

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Inside, no signal raises. It is for saving."""
        before = self._is_deferred
        self._is_deferred = True
        try:
            yield
        finally:
            self._is_deferred = before

    def raise_if_terminated(self) -> None:
        if self.termination is not None:
            self.cancel_alarm()
            raise Terminated(self.termination)


@contextmanager
def patient_interrupts(ctrl_c: bool = True) -> Iterator[StopRequest]:
    """Note a request to stop, so that the round can finish and no update is left half made.

    A second Ctrl-C raises at once. SIGTERM and its like raise Terminated after ROUND_SECONDS, or as the block ends.
    """
    stop = StopRequest()
    numbers = [signal.SIGINT, *_unhandled_terminations()] if ctrl_c else _unhandled_terminations()
    with _handled_by(stop.hear, numbers):
        try:
            yield stop
        finally:
            stop.cancel_alarm()
    stop.raise_if_terminated()


def family(pid: int) -> list[psutil.Process]:
    """A process, and all that it has started."""
    try:
        return [process := psutil.Process(pid), *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def end_with(parent_pid: int) -> None:
    """See to it that this process, and all that it starts, end soon after its parent, even one that is killed."""
    threading.Thread(target=_watch, args=(parent_pid,), daemon=True).start()


def _watch(parent_pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(WATCH_SECONDS)
    time.sleep(WATCH_SECONDS)  # a job that is listening to its parent ends by itself
    itself, *children = family(os.getpid())
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.terminate()
    kill(psutil.wait_procs(children, timeout=WATCH_SECONDS)[1])
    itself.terminate()  # which ends it at once, unless it is training and has to save
    time.sleep(SAVE_SECONDS)
    kill(reversed(family(os.getpid())))
