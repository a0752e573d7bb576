"""What a step turned out to be worth."""

import torch
from torch import Tensor


def lambda_returns(
    rewards: Tensor, discounts: Tensor, values: Tensor, is_step: Tensor, lambd: float
) -> Tensor:
    """TD(λ) returns for the rows of a batch. Less `values`, they are GAE's advantages.

    Args:
        rewards: (rows, streams) for each row's action.
        discounts: (rows, streams) of the row after it; 0 where nothing follows that one.
        values: (rows, streams).
        is_step: (rows,). The other rows end a trajectory, and their return is their value.
    """
    surprises = rewards + discounts * values.roll(-1, 0) - values
    steps = is_step[:, None]
    return values + _discounted_sums(torch.where(steps, surprises, 0), lambd * discounts * steps)


def _discounted_sums(terms: Tensor, factors: Tensor) -> Tensor:
    """x[t] = terms[t] + factors[t] * x[t + 1], by doubling how far ahead each sum reaches."""
    sums, factors, reach = terms.clone(), factors.clone(), 1
    while reach < len(sums) and factors.any():
        sums[:-reach] += factors[:-reach] * sums[reach:]
        factors[:-reach] = factors[:-reach] * factors[reach:]
        reach *= 2
    return sums
