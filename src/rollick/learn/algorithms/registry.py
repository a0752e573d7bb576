"""The learner and the policy that a `trainer_type` stands for."""

from collections.abc import Callable

from rollick.config.behavior import BehaviorSettings
from rollick.core.errors import ConfigError
from rollick.core.plugins import TRAINER, load_plugin
from rollick.core.specs import BehaviorSpec
from rollick.learn.algorithms.ppo import PPO
from rollick.learn.algorithms.sac import SAC
from rollick.learn.learner import Learner, LearnerContext
from rollick.nn.heads import ClippedGaussian, TanhGaussian
from rollick.nn.policy import Policy, PolicyDesign

_LEARNERS: dict[str, Callable[[Policy, BehaviorSettings, LearnerContext], Learner]] = {
    "ppo": PPO,
    "poca": PPO,
    "sac": SAC,
}


def build_policy(spec: BehaviorSpec, settings: BehaviorSettings) -> Policy:
    gaussian = TanhGaussian if settings.trainer_type == "sac" else ClippedGaussian
    return Policy(PolicyDesign(spec, settings.network_settings, gaussian))


def build_learner(policy: Policy, settings: BehaviorSettings, context: LearnerContext) -> Learner:
    if settings.trainer_type == "bc":
        raise ConfigError("`trainer_type: bc` plays no game. Give it a configuration of its own.")
    build = _LEARNERS.get(settings.trainer_type) or load_plugin(TRAINER, settings.trainer_type)
    return build(policy, settings, context)
