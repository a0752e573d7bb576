"""Random network distillation: a reward for observations unlike those that were seen before."""

from torch import Tensor, nn

from rollick.config.signals import RNDSettings
from rollick.core.steps import Array, Flags
from rollick.learn.blocks import Rows
from rollick.learn.learner import Supplies
from rollick.learn.optimizer import Loss, Optimizer, mean
from rollick.nn.encoder import Encoder
from rollick.nn.policy import Policy


class RND:
    heeds_endings = False

    def __init__(self, policy: Policy, settings: RNDSettings, supplies: Supplies) -> None:
        self._rate, sensors = settings.learning_rate, policy.design.spec.sensors
        self._pupil = Encoder(sensors, settings.network_settings)
        self._target = Encoder(sensors, settings.network_settings).body.requires_grad_(False)
        both = nn.ModuleDict({"pupil": self._pupil, "target": self._target}).to(supplies.device)
        self.optimizer = Optimizer("rnd", self._loss, nn.ModuleDict({"rnd": both}))

    def reward(self, now: Rows[Tensor], then: Rows[Tensor]) -> Tensor:
        return self._error(now.observations)

    def observe(self, observations: tuple[Tensor, ...], is_step: Tensor) -> None:
        self._pupil.normalizer.update(observations, is_step)

    def update(self, real: Flags, now: Rows[Array], then: Rows[Array]) -> None:
        self.optimizer.step(self._rate, real, now.observations)

    def _loss(self, shares: Tensor, observations: tuple[Tensor, ...]) -> Loss:
        error = mean(self._error(observations), shares)
        return Loss(error, {"Losses/RND Loss": error})

    def _error(self, observations: tuple[Tensor, ...]) -> Tensor:
        seen = self._pupil.normalizer(observations)
        return (self._pupil.body.encode(seen) - self._target.encode(seen)).square().sum(1)
