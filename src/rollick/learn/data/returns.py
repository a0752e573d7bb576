"""What a step turned out to be worth."""

import torch
from torch import Tensor


def advantages(
    rewards: Tensor,
    discounts: Tensor,
    values: Tensor,
    is_step: Tensor,
    lambd: float,
    traces: Tensor | None = None,
    goes_on: Tensor | None = None,
) -> Tensor:
    """Give GAE's advantages (rows, streams) for a batch. With `values`, they sum to TD(λ) returns.

    Args:
        rewards: (rows, streams) for each row's action.
        discounts: (rows, streams) of the row after it; 0 where nothing follows that one.
        values: (rows, streams).
        is_step: (rows,). The other rows end a trajectory.
        traces: (rows,) V-trace's, for steps that an older policy played: the share of today's that
            would act as the row did. It cuts what the row passes back, and is 1 for no step.
        goes_on: (rows,) ends a trajectory, which the next row continues.
    """
    td_errors, steps = rewards + discounts * values.roll(-1, 0) - values, is_step[:, None]
    factors = torch.where(steps, lambd * discounts, 0 if goes_on is None else goes_on[:, None])
    if traces is not None:
        factors = factors * traces.roll(-1)[:, None]
    return _discounted_sums(torch.where(steps, td_errors, 0), factors)


def _discounted_sums(terms: Tensor, factors: Tensor) -> Tensor:
    """x[t] = terms[t] + factors[t] * x[t + 1], by doubling how far ahead each sum reaches."""
    sums, factors, reach = terms.clone(), factors.clone(), 1
    while reach < len(sums) and factors.any():
        sums[:-reach] += factors[:-reach] * sums[reach:]
        factors[:-reach] = factors[:-reach] * factors[reach:]
        reach *= 2
    return sums
