"""MA-POCA's critic, which attends over a group's agents, however many there are."""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from rollick.config.sections.network import NetworkSettings
from rollick.core.errors import ConfigError
from rollick.core.specs import BehaviorSpec
from rollick.nn.encoders.attention import HEADS, Attention
from rollick.nn.encoders.observations import ObservationEncoder
from rollick.nn.heads import ValueHeads
from rollick.nn.layers import Stack, Swish, dense, join, small_linear
from rollick.nn.memory import Memory
from rollick.nn.roles import Role


class GroupCritic(nn.Module):
    """A group's value, from all its agents' observations, and each agent's counterfactual baseline.

    The baseline reads the others' actions too.
    """

    role = Role.GROUP_CRITIC
    largest_group: Tensor

    def __init__(
        self, spec: BehaviorSpec, settings: NetworkSettings, signals: Iterable[str]
    ) -> None:
        super().__init__()
        if (width := settings.hidden_units) % HEADS:
            raise ConfigError(f"MA-POCA needs `hidden_units` to be a multiple of {HEADS}.")
        self.observation_encoder = ObservationEncoder(spec.sensors, settings)
        with_action = (
            self.observation_encoder.width + spec.actions.continuous + spec.actions.choices
        )
        self.observation_embedding = Stack(
            small_linear(self.observation_encoder.width, width), Swish()
        )
        self.action_embedding = Stack(small_linear(with_action, width), Swish())
        self.attention = Attention(width)
        self.trunk = dense(width, width, max(1, settings.num_layers), math.sqrt(0.125 / width))
        self.memory = Memory(width, settings.memory_size) if settings.memory else None
        self.heads = ValueHeads((settings.memory_size // 2 or width) + 1, signals)
        self.register_buffer("largest_group", torch.tensor(1.0))

    def encode(
        self,
        observations: Sequence[Tensor],
        actions: Tensor,
        present: Tensor,
        group_step: Tensor,
        is_self: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Run every layer before the LSTM, for n agents at m group steps.

        Args:
            observations: (m * members, *shape) for each sensor, normalised.
            actions: (m * members, width).
            present: (m, members), false where a smaller group is padded.
            group_step: (n,), the index of each agent's group step.
            is_self: (n, members), true at the agent's own place in its group.

        Returns:
            The features (n, width) for the value, and those for the baseline.
        """
        encodings = self.observation_encoder(observations).encodings
        observation_embedding = self.attention.project(
            self.observation_embedding(join(encodings)).unflatten(0, present.shape)
        )
        action_embedding = self.attention.project(
            self.action_embedding(join([*encodings, actions])).unflatten(0, present.shape)
        )
        # An agent takes its own embedding without an action, and its teammates' with theirs.
        members = group_step[:, None] * present.shape[1] + torch.arange(
            present.shape[1], device=group_step.device
        )
        chosen = (members + ~is_self * present.numel()).flatten()
        counterfactual = [
            _repeated_rows(torch.cat(pair).flatten(0, 1), chosen).unflatten(0, is_self.shape)
            for pair in zip(observation_embedding, action_embedding, strict=True)
        ]
        value = self.trunk(self.attention.attend(observation_embedding, present))
        with_mates = present.index_select(0, group_step)
        baseline = self.trunk(self.attention.attend(counterfactual, with_mates))
        return _repeated_rows(value, group_step), baseline

    def estimate(self, features: Tensor, group_size: Tensor) -> Tensor:
        """Return values (n, signals), from the LSTM's output and each agent's group size (n,)."""
        relative_size = 2 * group_size[:, None] / self.largest_group - 1
        return self.heads.forward(torch.cat([features, relative_size], 1))


def _repeated_rows(x: Tensor, rows: Tensor) -> Tensor:
    """Give x[rows], in the form whose gradient this device sums in a fixed order."""
    return x.index_select(0, rows) if x.is_cpu else x[rows]
