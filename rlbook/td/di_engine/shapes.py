"""The sizes in a call to a loss, as DI-engine's callers ask for them. No loss here depends on these."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch


def shape_fn_qntd(args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[int]:
    """[n, B, A] for a call to `q_nstep_td_error` with these arguments."""
    data = _data(args, kwargs)
    return [len(data.reward), *data.q.shape]


def shape_fn_qntd_rescale(args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[int]:
    """[n, B, A] for a call to `q_nstep_td_error_with_rescale` with these arguments."""
    return shape_fn_qntd(args, kwargs)


def shape_fn_dntd(args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[int]:
    """[n, B, A, N] for a call to `dist_nstep_td_error` with these arguments."""
    data = _data(args, kwargs)
    return [len(data.reward), *data.dist.shape]


def shape_fn_td_lambda(args: Sequence[Any], kwargs: Mapping[str, Any]) -> torch.Size | int:
    """[T, B] for a call to `td_lambda_error`, or just T if `data` came by keyword, as in DI-engine."""
    shape = _data(args, kwargs).reward.shape
    return shape if args else shape[0]


def _data(args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    return args[0] if args else kwargs["data"]
