"""Random network distillation (Burda et al., 2019): a reward for unfamiliar observations."""

from torch import Tensor, nn

from rollick.config.signals import RNDSettings
from rollick.core.steps import Array, Flags
from rollick.learn.compute.optimizer import Loss, Optimizer, mean
from rollick.learn.context import LearnerContext
from rollick.learn.data.batches import Rows
from rollick.nn.encoder import Encoder
from rollick.nn.policy import Policy


class RND:
    heeds_endings = False

    def __init__(self, policy: Policy, settings: RNDSettings, context: LearnerContext) -> None:
        self._rate, sensors = settings.learning_rate, policy.design.spec.sensors
        self._predictor = Encoder(sensors, settings.network_settings)
        self._target = Encoder(sensors, settings.network_settings).backbone.requires_grad_(False)
        both = nn.ModuleDict({"predictor": self._predictor, "target": self._target}).to(
            context.device
        )
        self.optimizer = Optimizer("rnd", self._loss, nn.ModuleDict({"rnd": both}))

    def reward(self, now: Rows[Tensor], then: Rows[Tensor]) -> Tensor:
        return self._error(now.observations)

    def observe(self, observations: tuple[Tensor, ...], is_step: Tensor) -> None:
        self._predictor.normalizer.update(observations, is_step)

    def update(self, real: Flags, now: Rows[Array], then: Rows[Array]) -> None:
        self.optimizer.step(self._rate, real, now.observations)

    def _loss(self, shares: Tensor, observations: tuple[Tensor, ...]) -> Loss:
        error = mean(self._error(observations), shares)
        return Loss(error, {"Losses/RND Loss": error})

    def _error(self, observations: tuple[Tensor, ...]) -> Tensor:
        seen = self._predictor.normalizer(observations)
        return (self._predictor.backbone.encode(seen) - self._target.encode(seen)).square().sum(1)
