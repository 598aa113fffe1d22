"""Three problems in the units that their owners would use, each with the rule that they might use today."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class HeatPump(gymnasium.Env):
    """Heat a house for a day, an hour at a time, while the price of electricity changes.

    It observes the temperatures inside and outside (K), the price (€/MWh) and the time (s). The action is the
    electric power (W). The reward is minus the bill, and minus a charge for straying from 20 °C, in cents.
    """

    observation_space = spaces.Box(0, np.inf, (4,))
    action_space = spaces.Box(0, 4000, (1,))
    COMFORT = 293.15  # K
    LOSS = 200.0  # W for each K between inside and outside
    HEAT_CAPACITY = 8000.0  # Wh/K
    EFFICIENCY = 3.0  # heat for each unit of electricity

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.hour = 0
        self.inside = self.COMFORT + self.np_random.uniform(-1, 1)
        self.mean_outside = self.np_random.uniform(268, 280)
        return self.observe(), {}

    def observe(self) -> np.ndarray:
        self.outside = self.mean_outside - 3 * np.cos(2 * np.pi * (self.hour - 3) / 24)
        is_peak = 7 <= self.hour < 10 or 17 <= self.hour < 21
        self.price = (420 if is_peak else 150) + self.np_random.normal(0, 10)
        return np.array([self.inside, self.outside, self.price, 3600 * self.hour], np.float32)

    def step(self, action: np.ndarray) -> Step:
        power = float(action[0])
        self.inside += (
            self.EFFICIENCY * power - self.LOSS * (self.inside - self.outside)
        ) / self.HEAT_CAPACITY
        bill = power * self.price / 10_000
        discomfort = 10 * (self.inside - self.COMFORT) ** 2
        self.hour += 1
        return self.observe(), -bill - discomfort, self.hour == 24, False, {}

    def rule(self, obs: np.ndarray) -> np.ndarray:
        """Be a perfect thermostat, which knows the house and comes as near to 20 °C as it can."""
        inside, outside, _, _ = obs
        heat = self.LOSS * (inside - outside) + self.HEAT_CAPACITY * (self.COMFORT - inside)
        return np.clip([heat / self.EFFICIENCY], 0, 4000).astype(np.float32)


class Battery(gymnasium.Env):
    """Trade electricity with a battery for two days, an hour at a time.

    It observes the charge (kWh), the price (€/MWh) and the hour. The actions sell 1,000 kWh, wait, and buy as much.
    The reward is the money made, in euros. A tenth of what is sold is lost on the way.
    """

    observation_space = spaces.Box(
        np.array([0, -np.inf, 0], np.float32), np.array([4000, np.inf, 48], np.float32)
    )
    action_space = spaces.Discrete(3)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.hour = 0
        self.charge = 0.0
        return self.observe(), {}

    def observe(self) -> np.ndarray:
        self.price = 150 - 50 * np.cos(2 * np.pi * (self.hour - 4) / 24) + self.np_random.normal(0, 20)
        return np.array([self.charge, self.price, self.hour], np.float32)

    def step(self, action: int) -> Step:
        bought = np.clip(1000 * (action - 1), -self.charge, 4000 - self.charge)
        self.charge += bought
        money = -bought / 1000 * self.price * (0.9 if bought < 0 else 1)
        self.hour += 1
        return self.observe(), float(money), self.hour == 48, False, {}

    def rule(self, obs: np.ndarray) -> int:
        """Buy when the price is well below its mean, and sell when it is well above."""
        price = obs[1]
        return 2 if price < 120 else 0 if price > 180 else 1


class AirFreight(gymnasium.Env):
    """Fill an aircraft's hold of 12,000 kg. On each of 20 days three loads are offered, and one may be taken.

    It observes the room left (kg), the days left, and each load's weight (kg) and rate (€/kg). Action 3 takes none.
    A load that does not fit is illegal, and raises an error. The reward is the load's price, in euros.
    """

    observation_space = spaces.Dict(
        room=spaces.Box(0, 12_000, (1,)),
        days_left=spaces.Box(0, 20, (1,)),
        weights=spaces.Box(500, 3000, (3,)),
        rates=spaces.Box(0, np.inf, (3,)),
    )
    action_space = spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.room = 12_000.0
        self.days_left = 20
        return self.new_offers(), {}

    def new_offers(self) -> dict[str, np.ndarray]:
        self.weights = self.np_random.uniform(500, 3000, 3)
        self.rates = self.np_random.lognormal(1, 0.5, 3)
        obs = {
            "room": [self.room],
            "days_left": [self.days_left],
            "weights": self.weights,
            "rates": self.rates,
        }
        return {name: np.array(numbers, np.float32) for name, numbers in obs.items()}

    def action_masks(self) -> np.ndarray:
        return np.append(self.weights <= self.room, True)

    def step(self, action: int) -> Step:
        if not self.action_masks()[action]:
            raise ValueError(f"load {action} does not fit")
        price = 0.0
        if action < 3:
            price = self.weights[action] * self.rates[action]
            self.room -= self.weights[action]
        self.days_left -= 1
        return self.new_offers(), float(price), self.days_left == 0, False, {}

    def rule(self, obs: dict[str, np.ndarray]) -> int:
        """Take the load with the best rate that fits, unless that rate is below the mean of all offers."""
        rates = np.where(self.action_masks()[:3], obs["rates"], 0)
        return int(rates.argmax()) if rates.max() > np.exp(1 + 0.5**2 / 2) else 3
