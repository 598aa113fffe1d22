"""A unit test for any actor-critic: follow a target that is a known function of random features.

No environment is needed. Actions do not affect what comes next, so only the network and the loss are on trial.
"""

import os
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from rlbook import checks, pg
from rlbook.diagnosis.trial import Trial
from rlbook.nn import Gaussian, mlp
from rlbook.nn.optimisers import Adam, descend
from rlbook.returns import discount
from rlbook.schedules import Linear

Loss = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor], Tensor]
KEPT = 256  # values of each quantity that a Trial keeps from every update


def echo(features: Tensor) -> Tensor:
    """Σ 0.5ᵏ x[t − k] over k ≥ 1, for features [B, T, 1]. The present feature is no part of it."""
    return discount(features.flip(1), 0.5, axis=1).flip(1) - features


TARGETS: dict[str, Callable[[Tensor], Tensor]] = {
    "constant": lambda features: torch.full_like(features, 3.14159),
    "identity": lambda features: features,
    "sign": torch.sign,
    "memory": echo,
}


class GaussianActorCritic(nn.Module):
    """From features [B, T, 1] to (μ, σ, value), each [B, T, 1].

    Args:
        hidden: The widths of the hidden layers. With none and no memory, μ is linear in the feature.
        memory: The width of an LSTM, whose output the layers read beside the feature. 0 for none.
    """

    def __init__(self, hidden: Sequence[int] = (32, 32), memory: int = 8) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1, memory, batch_first=True) if memory else None
        self.layers = mlp(1 + memory, 2, hidden)
        self.log_sigma = nn.Parameter(torch.zeros(()))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if self.lstm is not None:
            features = torch.cat([features, self.lstm(features)[0]], dim=-1)
        mu, value = self.layers(features).chunk(2, dim=-1)
        return mu, self.log_sigma.exp().expand_as(mu), value


def actor_critic_loss(mu: Tensor, sigma: Tensor, value: Tensor, action: Tensor, reward: Tensor) -> Tensor:
    """The policy gradient's loss with the value as baseline, plus half the value's squared error. All are [B, T, 1]."""
    log_prob = Gaussian(mu, sigma.log()).log_probs(action)
    return pg.policy_gradient_loss(log_prob, reward - value) + 0.5 * pg.value_loss(value, reward)


def unit_test(
    target: str,
    network: Callable[[], nn.Module] = GaussianActorCritic,
    loss: Loss = actor_critic_loss,
    *,
    updates: int = 600,
    batch: int = 32,
    time: int = 32,
    learning_rate: float = 0.02,
    seed: int = 0,
    tensorboard: str | os.PathLike[str] | None = None,
) -> Trial:
    """Train a new Gaussian policy on N(0, 1) features, for a reward of −|action − target|.

    Args:
        target: "constant" (3.14159), "identity" (the feature), "sign" (of the feature, which needs a
            non-linearity), or "memory" (Σ 0.5ᵏ x[t − k] over k ≥ 1).
        network: Makes a module from features [batch, time, 1] to (μ, σ, value), each of that same shape.
        loss: From (μ, σ, value, action, reward), all of that shape, to one number. The last two have no gradient.
        updates: Steps of Adam, each on new features.
        batch: Sequences in each update.
        time: Steps in each sequence.
        learning_rate: Where it starts. It falls to 0.
        seed: The same seed gives the same run.
        tensorboard: A folder for the loss, the error, and histograms of μ, σ, samples and rewards.
    """
    wanted = TARGETS[checks.choice("target", target, tuple(TARGETS))]
    if isinstance(network, nn.Module):
        raise TypeError("network must be a function or class that makes a module, and not a module")
    shape = (checks.count("batch", batch), checks.count("time", time), 1)
    rate = checks.positive("learning_rate", learning_rate)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(checks.count("seed", seed, least=0))
        model = network()
        rows = []
        optimiser = Adam(model.parameters(), Linear(rate, 0.0))
        for update in range(checks.count("updates", updates)):
            objective, row = _attempt(model, loss, torch.randn(shape), wanted)
            optimiser.follow_schedule(update / updates)
            descend(optimiser, objective, max_grad_norm=1.0)
            rows.append(row)
        with torch.no_grad():
            features = torch.randn(max(batch, 20_000 // time), time, 1)
            error = (model.eval()(features)[0] - wanted(features)).abs().mean().item()
    trial = Trial(
        target, error, {name: torch.stack([row[name] for row in rows]).numpy() for name in rows[0]}, model
    )
    if tensorboard is not None:
        trial.write_tensorboard(tensorboard)
    return trial


def _attempt(
    model: nn.Module, loss: Loss, features: Tensor, wanted: Callable[[Tensor], Tensor]
) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss on one batch of features, and what to record of it."""
    target = wanted(features).clone()
    outputs = model(features)
    if not isinstance(outputs, tuple | list) or len(outputs) != 3:
        raise ValueError("the network must return three tensors: (mu, sigma, value)")
    mu, sigma, value = map(checks.shaped, ("mu", "sigma", "value"), outputs, [features.shape] * 3)
    if (sigma <= 0).any():
        raise ValueError("sigma must be above 0: pass it through exp or softplus")
    action = (mu + sigma * torch.randn_like(mu)).detach()
    reward = -(action - target).abs()
    objective = checks.shaped("the loss", loss(mu, sigma, value, action, reward), ())
    kept = torch.linspace(0, features.numel() - 1, min(KEPT, features.numel())).long()
    spread = {"mu": mu, "sigma": sigma, "samples": action, "rewards": reward}
    row = {
        "loss": objective,
        "error": (mu - target).abs().mean(),
        **{k: x.flatten()[kept] for k, x in spread.items()},
    }
    return objective, {name: x.detach() for name, x in row.items()}
