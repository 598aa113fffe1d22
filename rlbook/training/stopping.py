"""However a run is stopped, it saves first."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rlbook.processes.interrupts import StopRequest


@contextmanager
def saving_on_error(save: Callable[[], None], stop: StopRequest) -> Iterator[None]:
    """Save before any exception leaves the block, but not for a NaN: then the last checkpoint is the better one."""
    try:
        yield
    except FloatingPointError:
        raise
    except BaseException:  # it is usually an environment, a worker or a callback that has failed
        with stop.deferred():
            save()
        stop.raise_if_terminated()  # a signal that goes to every process ends the workers first
        raise
