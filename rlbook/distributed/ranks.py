"""What the processes of a job can say to each other."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

HEARTBEAT_SECONDS = 0.2


class RankError(RuntimeError):
    """Another rank has failed, or has kept this one waiting for longer than the timeout."""


@dataclass(frozen=True)
class Ranks:
    """One process's view of a job. `connect` and `launch` make it.

    Every rank must call `mean`, `stack`, `gather`, `broadcast` and `any` in the same order, and each call waits
    for the slowest. Values other than tensors travel as pickles, so ranks trust each other completely.

    Attributes:
        rank: This process's number, from 0.
        count: How many there are.
        local_count: How many of them share this machine.
    """

    rank: int = 0
    count: int = 1
    local_count: int = 1

    @contextmanager
    def _talking(self, other: str = "another rank") -> Iterator[None]:
        if not dist.is_initialized():
            raise RankError(
                "these ranks are no longer connected: to carry on in one process, "
                "call agent.join(rlbook.distributed.ALONE)"
            )
        try:
            yield
        except RuntimeError as error:
            raise RankError(
                f"rank {self.rank} has lost touch with {other}, which has stopped, is slower than the timeout, "
                f"or has not made the same calls of join and learn: {error}"
            ) from error

    def mean(self, tensor: Tensor) -> Tensor:
        """The mean of the ranks' tensors, which have one shape. Every rank gets the very same numbers."""
        if self.count == 1:
            return tensor
        total = tensor.detach().clone(memory_format=torch.contiguous_format)
        with self._talking():
            dist.all_reduce(total)
        return total / self.count

    def stack(self, tensor: Tensor) -> Tensor:
        """The ranks' tensors, which have one shape: [count, ...]."""
        if self.count == 1:
            return tensor[None]
        rows = tensor.new_empty(self.count, *tensor.shape)
        with self._talking():
            dist.all_gather(list(rows), tensor.detach().contiguous())
        return rows

    def any(self, flag: bool) -> bool:
        """Whether it is true on any rank."""
        return flag if self.count == 1 else bool(self.mean(torch.tensor(float(flag))))

    def gather(self, value: Any) -> list[Any]:
        """Each rank's value, in order of rank."""
        values = [value] * self.count
        if self.count > 1:
            with self._talking():
                dist.all_gather_object(values, value)
        return values

    def broadcast(self, value: Any) -> Any:
        """Rank 0's value."""
        box = [value]
        if self.count > 1:
            with self._talking():
                dist.broadcast_object_list(box, src=0)
        return box[0]

    def send(self, value: Any, to: int) -> None:
        """Hand a value to one other rank, waiting until it calls `receive`."""
        with self._talking(f"rank {to}"):
            dist.send_object_list([value], dst=to)

    def receive(self, sender: int) -> Any:
        """Wait for the next value from one other rank."""
        box = [None]
        with self._talking(f"rank {sender}"):
            dist.recv_object_list(box, src=sender)  # type: ignore
        return box[0]

    def average_gradients(self, parameters: Iterable[Tensor]) -> None:
        """Replace each parameter's gradient by its mean over the ranks. A missing one counts as 0."""
        if self.count == 1:
            return
        learning = [parameter for parameter in parameters if parameter.requires_grad]
        gradients = [torch.zeros_like(x) if x.grad is None else x.grad for x in learning]
        # One message for all of them, since a small one costs nearly as much as a large one.
        together = self.mean(torch.cat([gradient.flatten() for gradient in gradients]))
        for parameter, part in zip(learning, together.split([x.numel() for x in learning]), strict=True):
            parameter.grad = part.view_as(parameter)

    def require_same(self, what: str, value: Any) -> None:
        """Raise ValueError on every rank, unless they all pass the same value."""
        first, *others = self.gather(value)
        for rank, other in enumerate(others, start=1):
            if other != first:
                raise ValueError(
                    f"every rank needs the same {what}: rank 0 has {first}, and rank {rank} {other}"
                )

    @contextmanager
    def working_apart(self) -> Iterator[None]:
        """For long work with no messages. It ends when all have finished, and being slow does not time out."""
        finished = threading.Event()
        failed = threading.Event()
        errors = []

        def keep_in_touch() -> None:
            try:
                while not failed.is_set() and self.any(not finished.is_set()):
                    finished.wait(HEARTBEAT_SECONDS)
            except RankError as error:
                errors.append(error)

        (heartbeat := threading.Thread(target=keep_in_touch, daemon=True)).start()
        try:
            yield
        except BaseException:
            failed.set()
            raise
        finally:
            finished.set()
            heartbeat.join()
        if errors:
            raise errors[0]


ALONE = Ranks()
