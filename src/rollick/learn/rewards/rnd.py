"""Random network distillation (Burda et al., 2019): a reward for unfamiliar observations."""

from torch import Tensor, nn

from rollick.config.sections.signals import RNDSettings
from rollick.core.steps import Array, Flags
from rollick.learn.compute.optimizer import Loss, Optimizer, mean
from rollick.learn.context import LearnerContext
from rollick.learn.data.batches import Rows
from rollick.nn.backbone import Backbone
from rollick.nn.normalizer import Normalizer
from rollick.nn.policy import Policy
from rollick.nn.roles import Role


class RND(nn.Module):
    """A predictor that learns to match a fixed random network. Its error is the novelty."""

    role, heeds_endings = Role.SIGNAL, False
    name, tag = "rnd", "Losses/RND Loss"

    def __init__(
        self,
        policy: Policy,
        settings: RNDSettings,
        context: LearnerContext,
        normalizer: Normalizer | None = None,
    ) -> None:
        """Build both networks, and a normaliser unless one is given."""
        super().__init__()
        self._rate, sensors = settings.learning_rate, policy.design.spec.sensors
        network = settings.network_settings.model_copy(update={"memory": None})
        if not normalizer:
            self.normalizer = normalizer = Normalizer(sensors, network)
        self._normalize = normalizer.forward
        self.predictor = Backbone(sensors, network)
        self.target = Backbone(sensors, network).requires_grad_(False)
        networks = nn.ModuleDict({self.name: self}).to(context.device)
        self.optimizer = Optimizer(self.name, self._loss, networks)

    def reward(self, now: Rows[Tensor], then: Rows[Tensor]) -> Tensor:
        return self.errors(now.observations)

    def observe(self, observations: tuple[Tensor, ...], is_step: Tensor) -> None:
        self.normalizer.update(observations, is_step)

    def update(self, real: Flags, now: Rows[Array], then: Rows[Array]) -> None:
        self.step(real, now.observations)

    def step(self, real: Flags, observations: tuple[Array, ...]) -> None:
        self.optimizer.step(self._rate, real, observations)

    def errors(self, observations: tuple[Tensor, ...]) -> Tensor:
        """Give the predictor's squared error (n,)."""
        seen = self._normalize(observations)
        return (self.predictor.encode(seen) - self.target.encode(seen)).square().sum(1)

    def _loss(self, weights: Tensor, observations: tuple[Tensor, ...]) -> Loss:
        error = mean(self.errors(observations), weights)
        return Loss(error, {self.tag: error})
