"""Running an agent through the probe environments."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from rlbook import checks
from rlbook.envs.probes import PROBES, Probe, ProbeEnv
from rlbook.experience import SpaceError


class Finding(NamedTuple):
    """How one probe went."""

    name: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """The findings, in order, up to the first failure. It is true if nothing failed."""

    findings: list[Finding]

    @property
    def failed(self) -> str | None:
        """The name of the probe that failed, if one did."""
        return next((finding.name for finding in self.findings if finding.status == "failed"), None)

    def __bool__(self) -> bool:
        return self.failed is None

    def __repr__(self) -> str:
        return "\n".join(f"{status}: {name}{detail}" for name, status, detail in self.findings)


def diagnose(
    make_agent: Callable[[ProbeEnv], Any],
    *,
    steps: int = 5000,
    tolerance: float = 0.05,
    continuous: bool = False,
) -> Diagnosis:
    """Train a new agent on each probe environment in turn, and stop at the first that it fails.

    Args:
        make_agent: Takes a Gymnasium env, and returns an agent with `learn(steps)` and `act(obs)`, which is
            greedy. If it also has `value(obs)` and `gamma` (or `config.gamma`), its values are checked.
        steps: How long it learns on each probe.
        tolerance: How far a value may be from the truth.
        continuous: Give the probes Box actions. This also happens if `make_agent` raises SpaceError.
    """
    steps = checks.count("steps", steps)
    tolerance = checks.positive("tolerance", tolerance)
    findings = []
    for probe in PROBES:
        try:
            agent = make_agent(ProbeEnv(probe, continuous))
        except SpaceError:
            agent = make_agent(ProbeEnv(probe, continuous=True))
        findings.append(_examine(agent, probe, steps, tolerance))
        if findings[-1].status == "failed":
            break
    return Diagnosis(findings)


def _arrive(agent: Any, probe: Probe, state: int) -> np.ndarray:
    """A state's observation. An agent that may have a memory is first shown the episode so far."""
    env = ProbeEnv(probe)
    if hasattr(agent, "reset"):
        agent.reset()
        for earlier in probe.lead_up(state):
            agent.act(env.observe(earlier))
    return env.observe(state)


def _examine(agent: Any, probe: Probe, steps: int, tolerance: float) -> Finding:
    if probe.values and not hasattr(agent, "value"):
        return Finding(probe.name, "skipped", " (the agent has no value method)")
    observations = (_arrive(agent, probe, state) for state in range(probe.n_states))
    if probe.values:
        what = "values"
        wanted = probe.values(agent.gamma if hasattr(agent, "gamma") else agent.config.gamma)
        agent.learn(steps)
        found = [float(agent.value(obs)) for obs in observations]
    else:
        what = "actions"
        wanted = list(probe.actions or ())
        agent.learn(steps)
        found = [int(np.ravel(agent.act(obs))[0] > 0) for obs in observations]
    if np.allclose(found, wanted, rtol=0, atol=tolerance):
        return Finding(probe.name, "passed")
    numbers = f"its {what} are {np.round(found, 2).tolist()}, and should be {np.round(wanted, 2).tolist()}"
    return Finding(probe.name, "failed", f"\n  After {steps:,} steps {numbers}.\n  Look at {probe.suspect}.")
