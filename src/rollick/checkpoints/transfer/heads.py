"""Carrying a policy's and a critic's last layers over to other actions."""

import itertools
import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from rollick.checkpoints.transfer.layers import Affine, Units
from rollick.checkpoints.transfer.matching import Matching
from rollick.checkpoints.transfer.parts import NEW
from rollick.nn.distribution import Distribution
from rollick.nn.heads import ClippedGaussian

MEAN, LOG_DEVIATION, LOGITS = "continuous.mean", "continuous.log_deviation", "discrete.logits"
NEW_CHOICES = 0.05
"""A branch's new choices are together this likely, beside the old one that they are copied from."""
UNTRIED_BRANCH, NEW_BRANCH = 1e-4, 0.05
"""A new branch takes its first choice, which by custom does nothing, but for this share: the first
until training begins, and then the second."""
NEW_DEVIATION = 0.2
"""A new continuous action varies this much around 0, in the game's units."""
TANH_GAIN = 1.25
"""tanh(1.25 a) is about as near to a as a tanh can be, for all actions a from -1 to 1."""
_RIDGE = 1e-3


def choice_columns(matching: Matching) -> list[int]:
    """Give the old place of each choice in the new action mask, or `NEW`."""
    offsets = [*itertools.accumulate(matching.old.actions.branches, initial=0)]
    return [
        column + offsets[pair.old.index] if pair.old and column != NEW else NEW
        for pair in matching.branches
        for column in pair.columns
    ]


def carry_actions(
    heads: Mapping[str, Affine], new: Mapping[str, Tensor], matching: Matching, usual: Distribution
) -> None:
    """Write a policy's heads, so that old actions are as they were and new ones are seldom tried.

    Args:
        heads: The old ones, which already read the new features.
        usual: What the old policy does at an average observation.
    """
    if matching.new.actions.continuous:
        _carry_continuous(heads, new, matching, usual)
    if matching.new.actions.branches:
        _carry_choices(heads.get(LOGITS), new, matching, usual)


def carry_values(head: Affine, weight: Tensor, bias: Tensor, matching: Matching) -> None:
    """Write a critic's head. A new choice's Q value starts as the mean of the old outputs."""
    by_choice = len(head.bias) == matching.old.actions.choices
    columns = choice_columns(matching)
    rows = columns if by_choice and len(bias) == len(columns) else [NEW] * len(bias)
    for live, old in zip((weight, bias), head, strict=True):
        live.copy_(torch.cat([old, old.mean(0, keepdim=True)])[rows])


@torch.no_grad()
def fit_new_choices(logits: nn.Linear, features: Tensor, matching: Matching) -> None:
    """Have each new choice tried in all the situations that these features (n, width) stand for.

    As it was copied, it is tried only where the usual choice is likely. So this moves its logit, by
    ridge regression, to a fixed distance below those of the old choices.
    """
    inputs = functional.pad(features, (0, 1), value=1).cpu().double()
    gram = inputs.T @ inputs / len(inputs) + _RIDGE * torch.eye(inputs.shape[1])
    sizes = list(matching.new.actions.branches)
    parts = (logits(features).split(sizes, 1), logits.weight.split(sizes), logits.bias.split(sizes))
    for pair, now, weight, bias in zip(matching.branches, *parts, strict=True):
        kept = [place for place, old in enumerate(pair.columns) if old != NEW]
        if not kept:
            _favour_first(bias, NEW_BRANCH)
        elif pair.added:
            wanted = now[:, kept].logsumexp(1) + math.log(NEW_CHOICES / len(pair.added))
            error = (wanted - now[:, pair.added[0]]).cpu().double()
            change = (
                torch.linalg.solve(gram, inputs.T @ error / len(inputs)).float().to(bias.device)
            )
            weight[pair.added] += change[:-1]
            bias[pair.added] += change[-1]


def _favour_first(logits: Tensor, others: float) -> None:
    """Give all choices but the first this much probability together."""
    logits[1:] = math.log(others / (1 - others) / max(1, len(logits) - 1))


def _carry_continuous(
    heads: Mapping[str, Affine], new: Mapping[str, Tensor], matching: Matching, usual: Distribution
) -> None:
    actions = Units.of(matching.continuous.columns, matching.old.actions.continuous)
    is_tanh, was_tanh = LOG_DEVIATION not in new, LOG_DEVIATION in heads
    now, before = (TANH_GAIN if x else ClippedGaussian.LIMIT for x in (is_tanh, was_tanh))
    weight, bias = new[f"{MEAN}.weight"].zero_(), new[f"{MEAN}.bias"].zero_()
    if is_tanh:
        spread = (new[f"{LOG_DEVIATION}.weight"].zero_(), new[f"{LOG_DEVIATION}.bias"])
    else:
        spread = (torch.zeros_like(weight), new[LOG_DEVIATION][0])
    spread[1].fill_(math.log(NEW_DEVIATION * now))
    if mean := heads.get(MEAN):
        Affine(*(x * now / before for x in mean)).write(weight, bias, actions)
        constant = Affine(0 * mean.weight, usual.log_deviation[0].double())
        old = heads[LOG_DEVIATION] if is_tanh and was_tanh else constant
        old._replace(bias=old.bias + math.log(now / before)).write(*spread, actions)


def _carry_choices(
    logits: Affine | None, new: Mapping[str, Tensor], matching: Matching, usual: Distribution
) -> None:
    """Write the logits. A new choice copies the usual one's, so it is tried but never likeliest."""
    offsets = [*itertools.accumulate(matching.old.actions.branches, initial=0)]
    sizes = list(matching.new.actions.branches)
    weights, biases = (new[f"{LOGITS}.{x}"].zero_().split(sizes) for x in ("weight", "bias"))
    for pair, weight, bias in zip(matching.branches, weights, biases, strict=True):
        if not (logits and pair.old and (kept := [x for x in pair.columns if x != NEW])):
            _favour_first(bias, UNTRIED_BRANCH)
            continue
        likeliest = kept[int(usual.branches[pair.old.index][0, kept].argmax())]
        rows = [offsets[pair.old.index] + (likeliest if x == NEW else x) for x in pair.columns]
        logits.write(weight, bias, Units.of(rows, len(logits.bias)))
        bias[pair.added] += math.log(NEW_CHOICES / max(1, len(pair.added)))
