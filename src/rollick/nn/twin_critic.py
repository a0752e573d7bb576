"""Two Q networks for vector observations and continuous actions."""

import itertools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from rollick.nn.roles import Role


class TwinCritic(nn.Module):
    """Two Q networks, with their weights stacked: small operations cost more than their arithmetic.

    Layer norm bounds its values for actions that were never tried.
    """

    role = Role.TWIN_CRITIC

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        shapes = list(itertools.pairwise((inputs, width, width, 1)))
        self.weights = nn.ParameterList(torch.randn(2, a, b) / math.sqrt(a) for a, b in shapes)
        self.biases = nn.ParameterList(torch.zeros(2, 1, b) for _, b in shapes)
        self.weights[-1].detach().mul_(0.01)

    def forward(self, x: Tensor) -> Tensor:
        """Give both values (2, n) of observations and actions side by side (n, inputs)."""
        x = x.expand(2, -1, -1)
        *hidden, (last_weight, last_bias) = zip(self.weights, self.biases, strict=True)
        for weight, bias in hidden:
            x = functional.layer_norm(torch.baddbmm(bias, x, weight), weight.shape[-1:]).relu_()
        return torch.baddbmm(last_bias, x, last_weight).squeeze(2)
