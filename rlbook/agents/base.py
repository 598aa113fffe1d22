"""What all agents share: spaces, settings, seeding, learning in rounds, and saving."""

import copy
import warnings
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any, ClassVar, Self

import gymnasium
import numpy as np
import torch
from gymnasium import Space
from torch import nn

from rlbook.agents import saving
from rlbook.agents.config import Config
from rlbook.agents.export import PolicyModule
from rlbook.agents.presets import find_preset
from rlbook.agents.randomness import Randomness
from rlbook.agents.summary import summarise
from rlbook.distributed import ALONE, Ranks
from rlbook.experience.collector import Batch, Collector, check_env_workers
from rlbook.experience.converter import Converter
from rlbook.experience.environments import EnvSource, env_maker
from rlbook.experience.masks import checked_mask, mask_size
from rlbook.experience.trees import Tree, tree_map
from rlbook.nn import network_for
from rlbook.nn.inspection import check_fit
from rlbook.nn.optimisers import Optimiser, descend
from rlbook.schedules import Schedule
from rlbook.training import History, train
from rlbook.training.checkpoint import FilePath, holds_replay, read_checkpoint, write_checkpoint

NetworkMaker = Callable[[Any, int], nn.Module]


class Agent:
    """The base of every agent. An algorithm fills in the methods at the end.

    Args:
        env: An id, a function that makes an environment, or one to copy. A pair (observation space, action
            space) builds an agent for a loop of your own.
        seed: On the CPU, the same seed gives the same run.
        device: "cpu" or "cuda".
        network: A function `(in_shape, out_size) -> nn.Module`, to use in place of the default network.
        value_network: The same for the critic, in an agent that has one.
        settings: Any fields of the agent's config.

    Attributes:
        config: The settings.
        steps: Environment steps so far, summed over the environments.
        history: Finished episodes and metrics.
        ranks: The processes that it trains with: see `join`.
    """

    config_class: ClassVar[type[Config]] = Config
    has_critic: ClassVar[bool] = False
    obeys_masks: ClassVar[bool] = False
    can_join: ClassVar[bool] = False
    acting_parts: ClassVar[tuple[str, ...]] = ()  # the modules that `greedy` uses
    config: Any
    ranks: Ranks = ALONE

    def __init__(
        self,
        env: EnvSource | tuple[Space, Space],
        *,
        seed: int | None = 0,
        device: torch.device | str = "cpu",
        network: NetworkMaker | None = None,
        value_network: NetworkMaker | None = None,
        **settings: Any,
    ) -> None:
        self.config, self.device = self.config_class.from_settings(settings), torch.device(device)
        if self.device.type not in ("cpu", "cuda"):
            raise ValueError(f'rlbook does not run on device="{self.device}": use "cpu" or "cuda"')
        if self.device.type == "cuda" and not torch.cuda.is_available():
            raise ValueError('torch finds no GPU here: use device="cpu"')
        self.own_networks = self._own_networks(network=network, value_network=value_network)
        self.env_id, self._env_maker = None, None
        self.observation_space, self.action_space = env if isinstance(env, tuple) else self._attach(env)
        self._collector = None
        self.random, self.steps, self.history = Randomness(seed, self.device), 0, History()
        self._set_up()

    def __setattr__(self, name: str, value: Any) -> None:
        """Learning reads `config`, so it would ignore an attribute that has a setting's name and another value."""
        settings = vars(self.config) if "config" in vars(self) else {}
        if name in settings and not np.array_equal(value, settings[name]):
            raise AttributeError(
                f"{name} is a setting, and cannot be assigned to. Pass {name}= when you make the agent, "
                f"or call agent.save(path) and then agent.restore(path, {name}=...)"
            )
        super().__setattr__(name, value)

    @classmethod
    def preset(cls, env: EnvSource, **overrides: Any) -> Self:
        """An agent with settings tuned for this environment, `total_steps` included. Keywords override them."""
        return cls(env, **{**find_preset(cls, env), **overrides})

    def _own_networks(self, **makers: NetworkMaker | None) -> dict[str, NetworkMaker]:
        given = {name: make for name, make in makers.items() if make is not None}
        if "value_network" in given and not self.has_critic:
            raise TypeError(f"{type(self).__name__} has only one network: pass it as network=")
        for name, make in given.items():
            if isinstance(make, nn.Module):
                raise TypeError(
                    f"{name} must be a function (in_shape, out_size) -> nn.Module, and not a module"
                )
        return given

    def _attach(self, env: EnvSource) -> tuple[Space, Space]:
        self.env_id, self._env_maker = env if isinstance(env, str) else None, env_maker(env)
        with closing(self._env_maker()) as example:
            return example.observation_space, example.action_space

    def _set_up(self) -> None:
        self.observations = Converter(self.observation_space, layout=self.config.obs_layout)
        self.actions = Converter(self.action_space, is_action=True)
        check_env_workers(self.config.env_workers, self.config.n_envs)
        if self.config.action_mask:
            self.require_masks()
        scale = self.config.obs_scale
        if scale and self.observations.feature_shape != (len(scale),):
            raise ValueError(
                f"obs_scale has {len(scale)} entries, but features have shape {self.observations.feature_shape}"
            )
        self._obs_scale = torch.tensor(scale, device=self.device) if scale else None
        with self.random.own_torch_state():
            self.build()

    # Learning

    def make_env(self) -> gymnasium.Env:
        """A new copy of the agent's environment."""
        return self._maker()()

    def _maker(self) -> Callable[[], gymnasium.Env]:
        if self._env_maker is None:
            raise ValueError("this agent has no environment: pass env= to rlbook.load, or to rlbook.evaluate")
        return self._env_maker

    def learn(self, steps: int | None = None, *, episodes: int | None = None, **options: Any) -> History:
        """Learn for some more steps or episodes, or with neither until `total_steps`.

        The options are those of `rlbook.training.train`, such as `progress=True`.
        """
        if steps is None and episodes is None:
            steps = max(0, self.config.total_steps - self.steps)
        elif self.progress == 1 and self.now(self.config.learning_rate) == 0:
            advice = "Save the agent, and load it with a larger total_steps or a new learning_rate"
            warnings.warn(f"the learning rate's schedule has run down to 0. {advice}", stacklevel=2)
        return train(self, steps, episodes=episodes, **options)

    def advance(self) -> None:
        """Collect one round of experience, and learn from it."""
        with self.random.own_torch_state():
            batch = self._collect()
            self.history.add_metrics(self.update(batch), self.steps)

    def _collect(self) -> Batch:
        if self._collector is None:
            seed = int(self.random.learning.integers(2**63))
            self._collector = Collector(
                self._maker(),
                self.config.n_envs,
                seed,
                self.device,
                action_mask=self.config.action_mask,
                env_workers=self.config.env_workers,
            )
            self._collector.actions = self.actions  # a checkpoint's bounds may differ a little from the env's
            self.abandon_episodes()
        collector = self._collector
        collector.steps = self.steps
        try:
            batch = self.gather(collector)
        except BaseException:
            self._count(collector, ALONE)
            self.close()  # the round is lost, so the next starts new episodes
            raise
        self._count(collector, self.lockstep)
        return batch

    def _count(self, collector: Collector, ranks: Ranks) -> None:
        """Add a round's steps and episodes to the agent's, for all the ranks that have collected side by side."""
        start, finished = self.steps, chain(*ranks.gather(collector.finished))
        for total_reward, length, step in sorted(finished, key=lambda episode: episode.step):
            self.history.add_episode(total_reward, length, start + (step - start) * ranks.count)
        self.steps += (collector.steps - start) * ranks.count
        collector.finished.clear()

    def close(self) -> None:
        """Close the training environments, and end their processes. Learning again starts new episodes."""
        if self._collector is not None:
            self._collector.close()
            self._collector = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy cannot share processes with its original, so it is alone, and may start new episodes."""
        carries_on = self._collector is not None and self._collector.is_copyable
        return {**vars(self), "_collector": self._collector if carries_on else None, "ranks": ALONE}

    # Learning in several processes

    def join(self, ranks: Ranks) -> Self:
        """Train together with the agents of other ranks, which all call this and then `learn`. For PPO and ApeX.

        Each takes on rank 0's settings and state, and keeps its own environment, with seeds of its own.
        """
        if ranks.count > 1 and not self.can_join:
            raise ValueError(
                f"{type(self).__name__} cannot train on several ranks: PPO, RecurrentPPO and ApeX can"
            )
        ranks.require_same("kind of agent", type(self).__name__)
        self.ranks = ALONE
        checkpoint = ranks.broadcast(saving.contents(self, replay=False) if ranks.rank == 0 else None)
        if ranks.rank > 0:
            seeds = self.adopt(checkpoint).random.learning.integers(2**63, size=ranks.count)
            self.random = Randomness(int(seeds[ranks.rank]), self.device)
        self.ranks = ranks
        return self

    @property
    def lockstep(self) -> Ranks:
        """The ranks that make every round and every update together with this one."""
        return self.ranks

    # Looking inside, and taking the policy away

    def summary(self) -> str:
        """The spaces, and each layer that learns, with its shapes for one observation and its count of parameters."""
        return summarise(self)

    def policy_module(self) -> PolicyModule:
        """A copy of the greedy policy that `torch.export` can take. See `PolicyModule`."""
        return PolicyModule(self)

    def only_for_acting(self, networks: nn.ModuleDict) -> Self:
        """A stand-in that can do `greedy` with these copies of its `acting_parts`, and holds nothing else of size."""
        twin = copy.copy(self)
        parts = [*self.parts().values(), self.history, self._collector, self._env_maker]
        for name, value in vars(self).items():
            if isinstance(value, nn.Module | dict) or any(value is part for part in parts):
                vars(twin)[name] = None
        vars(twin).update(networks)
        return twin

    def for_evaluation(self, seed: int | None) -> Self:
        """A stand-in with the same networks, whose acting leaves this agent's generators and memory alone."""
        twin = copy.copy(self)
        twin.random = copy.copy(self.random)
        twin.random.acting = np.random.default_rng(seed)
        return twin

    # Tools for algorithms

    @property
    def progress(self) -> float:
        """How far the run has got, from 0 to 1."""
        return min(1.0, self.steps / self.config.total_steps)

    def now(self, setting: float | Schedule) -> float:
        """The present value of a setting that may be a schedule."""
        return setting(self.progress) if isinstance(setting, Schedule) else setting

    def features(self, obs: Tree) -> Tree:
        """What networks read, from packed observations."""
        features = self.observations.features(obs)
        return features if self._obs_scale is None else features / self._obs_scale

    def new_network(self, out_size: int, maker: str = "network", in_shape: Any = None) -> nn.Module:
        """A network from features to [B, out_size], in eval mode. `maker` names the argument that may supply it."""
        shape = in_shape or self.observations.feature_shape
        make = self.own_networks.get(maker) or partial(network_for, hidden=self.config.hidden)
        network = make(shape, out_size).to(self.device).eval()
        blank = tree_map(lambda size: torch.zeros(2, *size, device=self.device), shape)
        check_fit(maker, network, blank, [2, out_size])
        return network

    def descend(self, optimiser: Optimiser | torch.optim.Optimizer, loss: torch.Tensor) -> float:
        """Take one step down a loss, unless it or its gradient is not finite. Returns the gradient's norm."""
        rate = self.now(self.config.learning_rate)
        return descend(optimiser, loss, rate, self.config.max_grad_norm, self.lockstep)

    def starting(self) -> torch.Tensor:
        """Within `explore`, which environments are at the first step of an episode, [N]."""
        assert self._collector is not None
        return self._collector.starting

    def legal(self) -> torch.Tensor | None:
        """Within `explore`, the actions that each environment allows, [N, A], or None without `action_mask`."""
        return None if self._collector is None else self._collector.mask

    def require_masks(self) -> None:
        """Raise ValueError unless this agent can obey an action mask."""
        if not self.obeys_masks:
            raise ValueError(
                f"{type(self).__name__} cannot obey an action_mask: use DQN or PPO, with Discrete actions"
            )
        mask_size(self.action_space)

    def pack_mask(self, mask: Any, needed: bool = False) -> torch.Tensor | None:
        """One observation's mask as [1, A], or None for none."""
        if mask is None:
            if needed and self.config.action_mask:
                raise ValueError("this agent learned with action masks, so it needs mask=")
            return None
        self.require_masks()
        return torch.from_numpy(checked_mask(mask, self.action_space))[None].to(self.device)

    def histograms(self) -> dict[str, torch.Tensor]:
        """Every network's weights, for TensorBoard."""
        networks = {name: part for name, part in self.parts().items() if isinstance(part, nn.Module)}
        return {
            f"{name}/{key}": x for name, network in networks.items() for key, x in network.named_parameters()
        }

    # Saving

    def save(self, path: FilePath, *, replay: bool | None = None) -> None:
        """Write all that acting and learning need to one file, and the replay buffer if asked or if it has one."""
        if replay is None:
            replay = "replay" in self.parts() and holds_replay(path)
        write_checkpoint(path, saving.contents(self, replay))

    def restore(self, path: FilePath, **overrides: Any) -> Self:
        """Take on a checkpoint's state, and its settings but for `overrides`. It loads your own subclass or network."""
        return self.adopt(read_checkpoint(path), **overrides)

    def adopt(self, checkpoint: dict[str, Any], **overrides: Any) -> Self:
        """`restore`, from a checkpoint that has been read. If it does not fit, the agent is unchanged."""
        if self.ranks.count > 1:
            raise ValueError(
                "restore an agent before it joins other ranks, or they would all share its seeds"
            )
        new = saving.rebuilt(self, checkpoint, overrides)
        self.close()
        vars(self).update(vars(new), _collector=None)
        self.abandon_episodes()
        return self

    # What an algorithm fills in

    def build(self) -> None:
        """Make the networks, optimisers and buffers. `restore` calls this again."""
        raise NotImplementedError

    def parts(self) -> dict[str, Any]:
        """Everything with a `state_dict` that a checkpoint must hold, by name. A buffer is named "replay"."""
        raise NotImplementedError

    @property
    def round_length(self) -> int:
        """How many steps each environment takes between calls of `update`."""
        raise NotImplementedError

    def gather(self, collector: Collector) -> Batch:
        """One round of experience, [T, N, ...]."""
        return collector.collect(self.explore, self.round_length)

    def explore(self, obs: Tree) -> Any:
        """The Collector's policy while learning."""
        raise NotImplementedError

    def update(self, batch: Batch) -> dict[str, float]:
        """Learn from a round that `steps` already counts. Returns metrics."""
        raise NotImplementedError

    def act(self, obs: Any, greedy: bool = True, *, mask: Any = None) -> Any:
        """One action for one observation, both in the environment's own units. A `mask` [A] marks the legal ones."""
        raise NotImplementedError

    def greedy(self, obs: Tree, mask: torch.Tensor | None, memory: torch.Tensor | None) -> tuple[Tree, Any]:
        """For `policy_module`, in torch alone: packed actions for packed observations, and the next memory [B, M]."""
        raise NotImplementedError

    @property
    def memory_size(self) -> int:
        """M, or 0 for an agent whose `memory` is None."""
        return 0

    def value(self, obs: Any) -> float:
        """The estimated return from one observation, in the environment's reward units."""
        raise NotImplementedError

    def reset(self) -> None:
        """Tell `act` that a new episode begins. Only agents with memory care."""

    def abandon_episodes(self) -> None:
        """The next experience will not follow on from the last."""
