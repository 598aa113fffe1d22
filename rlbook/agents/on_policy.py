"""What REINFORCE, A2C, A3C and PPO share: an actor and a critic, acting, and turning a rollout into advantages."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from rlbook import checks, pg
from rlbook.agents.base import Agent
from rlbook.agents.config import Config, flag, one_of, optional, scheduled, setting, weight
from rlbook.experience import Batch, masked
from rlbook.experience.trees import Tree, tree_map
from rlbook.nn import ActionHead, Distribution, Recurrent, start_orthogonal
from rlbook.nn.heads import BOX_DISTRIBUTIONS
from rlbook.nn.memory import Memoryless
from rlbook.nn.optimisers import Adam, Optimiser
from rlbook.returns import gae
from rlbook.schedules import Schedule


@dataclass(frozen=True)
class OnPolicyConfig(Config):
    """The settings that the policy-gradient agents share."""

    ent_coef: float | Schedule = setting(0.0, scheduled(), "the weight of the policy's entropy, as a bonus")
    vf_coef: float = setting(0.5, weight, "the weight of the critic's squared error")
    reward_clip: float | None = setting(
        None, optional(checks.positive), "if given, rewards are clipped to ± this, before any scaling"
    )
    distribution: str = setting("gaussian", one_of(*BOX_DISTRIBUTIONS), "the policy's form for Box actions")
    log_std_init: float = setting(0.0, checks.number, "a Gaussian's log σ at the start; bounds are at ±1")
    state_dependent_std: bool = setting(
        False, flag, "the network gives σ, and not one parameter for all states"
    )


class Rollout(NamedTuple):
    """Steps to learn from, each field [B, ...], with each environment's steps in order and next to each other.

    `starts` marks where a sequence begins, and the memories are what each network held before the step.
    `target` is what the critic should have said, and `value` what it did say. `mask` has the legal actions.
    """

    features: Tree
    draw: Tree
    value: Tensor
    advantage: Tensor
    target: Tensor
    starts: Tensor
    actor_memory: Tensor
    critic_memory: Tensor
    mask: Tensor | None

    def select(self, places: Tensor) -> "Rollout":
        return Rollout(
            *(tree_map(lambda x: x if x is None else x.index_select(0, places), field) for field in self)
        )


def by_env(tree: Tree) -> Tree:
    """From [T, N, ...] to [N × T, ...]."""
    return tree_map(lambda x: x.transpose(0, 1).flatten(0, 1), tree)


class OnPolicyAgent(Agent):
    """An actor and a separate critic, which learn from each rollout and then drop it. For any actions.

    A network of your own stays in eval mode. With dropout, the policy that learned would not be the one that acted.
    """

    has_critic = obeys_masks = True
    acting_parts = ("actor", "head")
    config: Any

    def build(self) -> None:
        config = self.config
        self.head = ActionHead(
            self.action_space, config.distribution, config.state_dependent_std, config.log_std_init
        )
        # A last layer near 0 starts the policy off even-handed, whatever it observes.
        self.actor = self._new_tower(self.head.size, "network", last_gain=0.01)
        self.critic = self._new_tower(1, "value_network", last_gain=1.0)
        self.model = nn.ModuleDict({"actor": self.actor, "head": self.head, "critic": self.critic}).to(
            self.device
        )
        self.optimiser = self.new_optimiser()
        self.abandon_episodes()
        self.reset()

    def _new_tower(self, out_size: int, maker: str, last_gain: float) -> Recurrent | Memoryless:
        width, layers = self.lstm_shape()
        network = self.new_network(width or out_size, maker)
        tower = Recurrent(network, width, layers, out_size) if width else Memoryless(network)
        if maker not in self.own_networks:
            start_orthogonal(tower, last_gain)
        return tower

    def lstm_shape(self) -> tuple[int, int]:
        """The width and depth of each network's LSTM. A width of 0 means none."""
        return 0, 0

    def new_optimiser(self) -> Optimiser:
        return Adam(self.model.parameters(), eps=1e-5)

    def parts(self) -> dict[str, Any]:
        return {"model": self.model, "optimiser": self.optimiser}

    # Acting

    def _step(
        self, obs: Tree, memory: dict[str, Tensor], mask: Tensor | None
    ) -> tuple[Distribution, dict[str, Tensor]]:
        """The policy at packed observations [N, ...], and both networks' memory afterwards."""
        features, after = self.features(obs), dict(memory)
        outputs, after["actor"] = self.actor.step(features, memory["actor"])
        # A critic with no memory to keep up can wait for the whole rollout.
        if isinstance(self.critic, Recurrent):
            _, after["critic"] = self.critic.step(features, memory["critic"])
        checks.finite_outputs(outputs)
        return self.head(masked(outputs, mask)), after

    def greedy(self, obs: Tree, mask: Tensor | None, memory: Tensor | None) -> tuple[Tree, Tensor | None]:
        before: Any = None if memory is None else memory.unflatten(1, self.actor.blank(1).shape[1:])
        outputs, after = self.actor.step(self.features(obs), before)
        policy = self.head(masked(outputs, mask))
        return policy.action(policy.mode()), None if memory is None else after.flatten(1)

    @property
    def memory_size(self) -> int:
        return self.actor.blank(1).numel()

    def _blank(self, count: int) -> dict[str, Tensor]:
        return {"actor": self.actor.blank(count), "critic": self.critic.blank(count)}

    def explore(self, obs: Tree) -> tuple[Tree, dict[str, Any]]:
        before, extras = self._exploring_memory, {}
        if isinstance(self.actor, Recurrent):
            before = tree_map(lambda memory: memory * ~self.starting()[:, None, None, None], before)
        policy, self._exploring_memory = self._step(obs, before, self.legal())
        if isinstance(self.actor, Recurrent):
            extras = {"before": before, "after": self._exploring_memory}
        draw = policy.sample()
        return policy.action(draw), {"draw": draw, **extras}

    def abandon_episodes(self) -> None:
        self._exploring_memory = self._blank(self.config.n_envs)

    def reset(self) -> None:
        self._acting_memory = self._blank(1)

    @torch.no_grad()
    def act(self, obs: Any, greedy: bool = True, *, mask: Any = None) -> Any:
        packed, legal = self.observations.pack([obs], self.device), self.pack_mask(mask, needed=True)
        policy, self._acting_memory = self._step(packed, self._acting_memory, legal)
        if greedy:
            return self.actions.unpack(policy.action(policy.mode()))[0]
        with self.random.acting_torch_state():
            return self.actions.unpack(policy.action(policy.sample()))[0]

    @torch.no_grad()
    def action_probs(self, obs: Any, *, mask: Any = None) -> Any:
        """The chance of each action for one observation: [A] for Discrete, and for others see `Distribution.probs`."""
        policy, _ = self._step(
            self.observations.pack([obs], self.device), self._acting_memory, self.pack_mask(mask, needed=True)
        )
        return tree_map(lambda probs: probs[0].cpu().numpy(), policy.probs())

    @torch.no_grad()
    def value(self, obs: Any, *, mask: Any = None) -> float:
        """The critic's estimate, in the environment's reward units. It has no need of a `mask`."""
        features = self.features(self.observations.pack([obs], self.device))
        return self.critic.step(features, self._acting_memory["critic"])[0].item() / self.reward_scale()

    # Learning

    def reward_scale(self) -> float:
        """What rewards are multiplied by for learning."""
        return self.config.reward_scale

    def clipped(self, reward: Tensor) -> Tensor:
        limit = self.config.reward_clip
        return reward if limit is None else reward.clamp(-limit, limit)

    @torch.no_grad()
    def prepare(self, batch: Batch, gae_lambda: float, sequence_length: int | None = None) -> Rollout:
        """A batch [T, N] with its advantages, as sequences that end with their episode or at `sequence_length`."""
        extras: dict[str, Any] = batch.extras
        features, blank = self.features(by_env(batch.obs)), self._blank(batch.reward.numel())
        memory, after = (by_env(extras[name]) if name in extras else blank for name in ("before", "after"))
        value, _ = self.critic.step(features, memory["critic"])
        next_value, _ = self.critic.step(self.features(by_env(batch.next_obs)), after["critic"])
        value, next_value = (x.reshape(-1, len(batch.reward)).T for x in (value, next_value))

        reward = self.reward_scale() * self.clipped(batch.reward)
        advantage = gae(
            reward, value, next_value, batch.terminated, batch.truncated, self.config.gamma, gae_lambda
        )
        starts = (batch.terminated | batch.truncated).roll(1, dims=0)
        starts[:: sequence_length or len(starts)] = True
        columns = map(by_env, (extras["draw"], value, advantage, value + advantage, starts))
        mask = by_env(extras["mask"]) if self.config.action_mask else None
        return Rollout(features, *columns, memory["actor"], memory["critic"], mask)  # type: ignore

    def predict(self, steps: Rollout) -> tuple[Distribution, Tensor]:
        """The present policy at some steps, and their present values [B]."""
        policy = self.head(masked(self.actor(steps.features, steps.actor_memory, steps.starts), steps.mask))
        return policy, self.critic(steps.features, steps.critic_memory, steps.starts).squeeze(1)

    def improve(self, policy_loss: Tensor, value_loss: Tensor, entropy: Tensor | None) -> dict[str, float]:
        """Take one step on the three terms together. The entropy is needed only if it has a weight. Returns metrics."""
        loss = policy_loss + self.config.vf_coef * value_loss
        if entropy is not None and (ent_coef := self.now(self.config.ent_coef)):
            loss = loss - ent_coef * entropy
        norm = self.descend(self.optimiser, loss)
        return {"loss": loss.item(), "value_loss": value_loss.item(), "grad_norm": norm}

    def follow_gradient(self, steps: Rollout, weights: Tensor) -> dict[str, float]:
        """One step of the plain policy gradient, with a weight [B] for each action. Returns metrics."""
        policy, value = self.predict(steps)
        entropy = policy.entropy().mean()
        policy_loss = pg.policy_gradient_loss(policy.log_prob(steps.draw), weights)
        metrics = self.improve(policy_loss, pg.value_loss(value, steps.target), entropy)
        explained = pg.explained_variance(steps.value, steps.target)
        return {**metrics, "entropy": entropy.item(), "explained_variance": explained.item()}
