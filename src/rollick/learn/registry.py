"""The learner that a `trainer_type` stands for."""

from collections.abc import Iterator

from rollick.config.behavior import BehaviorSettings
from rollick.core.plugins import TRAINER, load_plugin
from rollick.core.specs import BehaviorSpec
from rollick.core.statistics import Statistic
from rollick.learn.auto import is_off_policy
from rollick.learn.bc import BC
from rollick.learn.learner import Learner, LearnerContext, TrajectoryBatch
from rollick.learn.off_policy import OffPolicy
from rollick.learn.on_policy import PPO
from rollick.learn.rollouts import GroupOnPolicy, OnPolicy
from rollick.learn.sac import SAC
from rollick.learn.values.group import POCA
from rollick.nn.policy import Policy, PolicyDesign

_LEARNERS: dict[str, type[Learner]] = {"ppo": PPO, "poca": POCA, "sac": SAC, "bc": BC}


def learner_class(spec: BehaviorSpec, settings: BehaviorSettings) -> type[Learner]:
    if settings.trainer_type == "auto":
        on_policy = GroupOnPolicy if spec.in_groups else OnPolicy
        return OffPolicy if is_off_policy(spec, settings) else on_policy
    return _LEARNERS.get(settings.trainer_type) or load_plugin(TRAINER, settings.trainer_type)


def build_policy(spec: BehaviorSpec, settings: BehaviorSettings) -> Policy:
    return Policy(learner_class(spec, settings).policy_design(spec, settings))


class Frozen(Learner):
    """The policy of any `trainer_type` alone, for `--inference`. It never learns."""

    steps_wanted = 1

    def __init__(self, spec: BehaviorSpec, settings: BehaviorSettings, context: LearnerContext):
        super().__init__(spec, settings, context)
        self.pacing = learner_class(spec, settings).choose_pacing(settings)

    @classmethod
    def policy_design(cls, spec: BehaviorSpec, settings: BehaviorSettings) -> PolicyDesign:
        return learner_class(spec, settings).policy_design(spec, settings)

    def add_batch(self, batch: TrajectoryBatch) -> list[Statistic]:
        return []

    def update(self, step: int) -> Iterator[float]:
        return iter(())
