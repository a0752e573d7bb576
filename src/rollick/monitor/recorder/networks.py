"""Which inputs the policy heeds, and how well the critic predicts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rollick.core.steps import Array, Floats
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.data.returns import advantages
from rollick.nn.layers import join
from rollick.nn.normalizer import as_floats
from rollick.nn.policy import Policy

_LAMBDA, _NEAR = 0.95, 0.2


class InputWeights(NamedTuple):
    """How far inputs move the actions, by sensor. In both kinds, the strongest has 1.

    Attributes:
        sensors: (sensors,) from giving the policy one sensor's observation of another moment.
        values: Each value's gradient times its spread, laid out as in a `SensorSummary`.
    """

    sensors: Array
    values: list[Array]


def input_weights(policy: Policy, inputs: Sequence[Array]) -> InputWeights:
    """Measure how far each input moves the policy's actions, on `LatestSteps.inputs`."""
    allowed, memory, *stored = map(torch.from_numpy, inputs)
    seen = [as_floats(x).requires_grad_() for x in stored]

    def act(observations: Sequence[Tensor]) -> Tensor:
        distribution, _ = policy(observations, allowed, memory)
        return join([policy.squash(distribution.mean), *(x.exp() for x in distribution.branches)])

    rng = np.random.default_rng(0)
    with torch.enable_grad():
        actions = act(seen)
        # With random signs, one backward pass stands for one from each of the actions.
        signs = torch.from_numpy(rng.choice(np.array([-1, 1], np.float32), tuple(actions.shape)))
        # Given as `grad_outputs`, they would have PyTorch import SymPy, and freeze the game.
        gradients = torch.autograd.grad((signs * actions).sum(), seen, materialize_grads=True)
    with torch.no_grad():
        values = [_per_value(x * g) for x, g in zip(map(_centred, seen), gradients, strict=True)]
        others = torch.from_numpy(rng.permutation(len(allowed)))
        moves = [1.0]
        if len(seen) > 1:
            swapped = ([x[others] if x is one else x for x in seen] for one in seen)
            moves = [float((act(x) - actions).abs().mean()) for x in swapped]
    strongest = max(float(x.max(initial=0)) for x in values)
    sensors = np.array(moves)
    return InputWeights(sensors / (sensors.max() or 1), [x / (strongest or 1) for x in values])


def _centred(seen: Tensor) -> Tensor:
    return seen - seen.mean(0)


def _per_value(effects: Tensor) -> Array:
    """Add up effects (n, *shape) over a list's entities or a picture's pixels."""
    within = {2: (), 3: (1,), 4: (2, 3)}[effects.dim()]
    squares = effects.square().sum(within) if within else effects.square()
    return squares.mean(0).sqrt().nan_to_num(0, 0).numpy()


def explained_variance(batch: TrajectoryBatch, values: Floats, gamma: float) -> float:
    """Give the share of the returns' variance that the critic's values (rows,) foresee."""
    rows = batch.rows
    rewards = np.roll(rows.reward + rows.group_reward, -1)
    columns = np.stack([rewards, gamma * np.roll(~rows.terminal, -1), values])
    earned, discounts, predicted = torch.from_numpy(columns)[..., None]
    is_step = torch.tensor(batch.is_step)
    returns = predicted + advantages(earned, discounts, predicted, is_step, _LAMBDA)
    actual, expected = returns.numpy()[batch.is_step, 0], values[batch.is_step]
    # Where every return is about the same, a critic that is near to that has done well.
    spread = max(actual.var(), (_NEAR * actual.mean()) ** 2)
    return max(-1, float(1 - np.square(actual - expected).mean() / spread)) if spread else np.nan
