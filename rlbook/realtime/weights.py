"""A SAC agent's weights as one flat array."""

import numpy as np
import torch

from rlbook import checks
from rlbook.agents.sac import SAC


def _tensors(agent: SAC) -> list[torch.Tensor]:
    parts = (agent.features, agent.actor, agent.critics, agent.targets, agent.reward_size)
    return [tensor for network in parts if network is not None for tensor in network.state_dict().values()]


def pack_weights(agent: SAC, version: int) -> np.ndarray:
    """Return the version, the temperature, the count of updates, the networks and the statistics: float64 [3 + P].

    float64 holds every float32 and every count exactly.
    """
    header = [checks.count("version", version, least=0), agent.log_temperature.item(), agent.updates]
    weights = [tensor.cpu().numpy().ravel() for tensor in _tensors(agent)]
    return np.concatenate([header, *weights], dtype=np.float64)


def unpack_weights(agent: SAC, packed: np.ndarray) -> int:
    """Give an agent the weights from `pack_weights`, and return their version. If they do not fit, it is unchanged."""
    tensors = _tensors(agent)
    sizes = [tensor.numel() for tensor in tensors]
    packed = np.array(packed, np.float64)
    if packed.shape != (3 + sum(sizes),):
        raise ValueError(
            f"this agent's weights are a flat array of {3 + sum(sizes):,} numbers, not shape {packed.shape}"
        )
    if not np.isfinite(packed).all():
        raise ValueError("these weights hold NaN or infinity")
    version, log_temperature, updates = packed[:3]
    agent.log_temperature.detach().fill_(log_temperature)
    agent.updates = int(updates)
    for tensor, values in zip(tensors, torch.from_numpy(packed[3:]).split(sizes), strict=True):
        tensor.copy_(values.view_as(tensor))
    return int(version)
