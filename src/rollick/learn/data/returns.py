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
    td_errors = rewards + discounts * values.roll(-1, 0) - values
    steps = is_step[:, None]
    return values + _discounted_sums(torch.where(steps, td_errors, 0), lambd * discounts * steps)


def vtrace_advantages(
    rewards: Tensor,
    discounts: Tensor,
    values: Tensor,
    traces: Tensor,
    is_step: Tensor,
    goes_on: Tensor,
    lambd: float,
) -> Tensor:
    """Give GAE's advantages (rows, streams), for steps that an older policy may have played.

    The first three arguments are those of `lambda_returns`.

    Args:
        traces: (rows,) the share of today's policy that would act as the row did, from 0 to 1. It
            cuts what the row passes back to earlier ones. It is 1 where a row is no step.
        is_step: (rows,).
        goes_on: (rows,) ends a trajectory, which the next row continues.
    """
    td_errors = rewards + discounts * values.roll(-1, 0) - values
    steps = is_step[:, None]
    factors = torch.where(steps, lambd * discounts, goes_on[:, None]) * traces.roll(-1)[:, None]
    return _discounted_sums(torch.where(steps, td_errors, 0), factors)


def _discounted_sums(terms: Tensor, factors: Tensor) -> Tensor:
    """x[t] = terms[t] + factors[t] * x[t + 1], by doubling how far ahead each sum reaches."""
    sums, factors, reach = terms.clone(), factors.clone(), 1
    while reach < len(sums) and factors.any():
        sums[:-reach] += factors[:-reach] * sums[reach:]
        factors[:-reach] = factors[:-reach] * factors[reach:]
        reach *= 2
    return sums
