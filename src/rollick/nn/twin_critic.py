"""The critic of the off-policy learner."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from rollick.nn.encoders.observations import ObservationEncoder
from rollick.nn.layers import join
from rollick.nn.policy import PolicyDesign
from rollick.nn.roles import Role


class TwinCritic(nn.Module):
    """Q networks on one encoder. Each gives a value, and an advantage for every discrete choice.

    Their weights are stacked, since small operations cost more than their arithmetic. Layer norm
    bounds their values for actions that were never tried.
    """

    role = Role.TWIN_CRITIC

    def __init__(self, design: PolicyDesign, members: int) -> None:
        super().__init__()
        actions, width = design.spec.actions, design.network.hidden_units
        self.observation_encoder = ObservationEncoder(design.spec.sensors, design.network)
        inputs = self.observation_encoder.width + actions.continuous
        shapes = list(itertools.pairwise((inputs, width, width, 1 + actions.choices)))
        self.weights = nn.ParameterList(
            torch.randn(members, a, b) / math.sqrt(a) for a, b in shapes
        )
        # With biases of 0, layer norm would hide how large an input is, and give no gradient at 0.
        self.biases = nn.ParameterList(torch.randn(members, 1, b) / math.sqrt(a) for a, b in shapes)
        for last in (self.weights[-1], self.biases[-1]):
            last.detach().mul_(0.01)

    def encode(self, observations: Sequence[Tensor]) -> Tensor:
        """Give the features (n, width) of normalised observations."""
        return join(self.observation_encoder(observations).encodings)

    def forward(self, features: Tensor, continuous: Tensor) -> tuple[Tensor, Tensor]:
        """Give values (members, n), and advantages (members, n, choices) that are not centred.

        Args:
            continuous: (n, size) the continuous actions, in the game's units.
        """
        x = join([features, continuous]).expand(len(self.weights[0]), -1, -1)
        *hidden, (last_weight, last_bias) = zip(self.weights, self.biases, strict=True)
        for weight, bias in hidden:
            x = functional.layer_norm(bias.baddbmm(x, weight), weight.shape[-1:]).relu()
        values, advantages = last_bias.baddbmm(x, last_weight).tensor_split([1], 2)
        return values.squeeze(2), advantages
