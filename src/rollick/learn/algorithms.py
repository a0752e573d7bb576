"""The learner and the policy that a `trainer_type` stands for."""

import numpy as np
import torch

from rollick.config.behavior import BehaviorSettings
from rollick.core.specs import BehaviorSpec
from rollick.learn.learner import Learner
from rollick.learn.ppo import PPO
from rollick.learn.sac import SAC
from rollick.nn.heads import ClippedGaussian, TanhGaussian
from rollick.nn.policy import Policy, PolicyDesign


def build_policy(spec: BehaviorSpec, settings: BehaviorSettings) -> Policy:
    gaussian = TanhGaussian if settings.trainer_type == "sac" else ClippedGaussian
    return Policy(PolicyDesign(spec, settings.network_settings, gaussian))


def build_learner(
    policy: Policy, settings: BehaviorSettings, rng: np.random.Generator, device: torch.device
) -> Learner:
    algorithm = SAC if settings.trainer_type == "sac" else PPO
    return algorithm(policy, settings, rng, device)
