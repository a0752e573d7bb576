"""Weaker versions of a model, each found by measuring candidates in the game.

The candidates lie on a path of policies: chance, an untrained network, each of the run's earlier
checkpoints, and the full model. A position between two of them blends their weights. The search
bisects that path, and tries the checkpoints themselves before any blend.
"""

import copy
import logging
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from rollick.config.sections.values import number
from rollick.core.episodes.score import Z_95, Score
from rollick.core.errors import ModelError, UsageError
from rollick.evaluation.play.players import RANDOM, Player
from rollick.evaluation.play.ratings import CLEAR
from rollick.nn.heads import ClippedGaussian
from rollick.nn.onnx.export import ExportOptions, export
from rollick.nn.policy import Policy

logger = logging.getLogger(__name__)

TOLERANCE = 0.1
_NEAR, _PRECISE = 0.04, 0.02
"""A candidate is taken if it is this near to its target, with a standard error this small."""
_FIRST_EPISODES, _MOST_BISECTIONS = 64, 12
_CHANCE_DEVIATION = 0.7
"""In the game's units. Clipped to -1..1, it spreads actions about as random play does."""

_POOL_SIZE = 5
"""Besides random play, which stands at its weak end."""

PlayEpisodes = Callable[[Player, Sequence[Player], int], list[float]]
"""Gives a player's score in each of about so many new episodes, against a pool if it has rivals."""


class WeakerModel(NamedTuple):
    """A weaker model, with its measured `share` of the way from random play to the full model."""

    policy: Policy
    origin: str
    share: float
    margin: float
    score: float


def read_levels(levels: str | Mapping[str, float]) -> dict[str, float]:
    """Check levels, which may be written as on the command line: `easy=0.3,medium=0.65`."""
    advice = "--levels takes names with shares from 0 to 1, such as easy=0.3,medium=0.65."
    if isinstance(levels, str):
        # PowerShell passes an unquoted list with spaces for its commas.
        items = re.split(r"[,\s]+", re.sub(r"\s*=\s*", "=", levels).strip(", "))
        pairs = [item.partition("=")[::2] for item in items]
    else:
        pairs = [(name, str(share)) for name, share in levels.items()]
    shares: dict[str, float] = {}
    for name, share in pairs or [("", "")]:
        try:
            is_share = 0 <= (value := number(share)) <= 1
        except ValueError:
            is_share = False
        if not (is_share and re.fullmatch(r"\w[\w-]{0,23}", name)):
            raise UsageError(f"{advice} `{name}={share}` is not one.")
        taken = ("best", *map(str.lower, shares))
        if name.lower() in taken or name.lower().startswith(("backup-", "new-")):
            raise UsageError(f"The name `{name}` is already that of another of the run's models.")
        shares[name] = value
    return shares


@dataclass
class _Sample:
    """What one player has scored in each of its episodes so far."""

    player: Player
    scores: list[float] = field(default_factory=list)

    @property
    def score(self) -> Score:
        return Score.of(self.scores)


class LevelSearch:
    """Finds models whose scores lie at given shares of the way from random play to the full model.

    `checkpoints` are of one design, oldest first. `most_episodes` is for each candidate.
    """

    def __init__(
        self,
        checkpoints: Mapping[Path, Policy],
        options: ExportOptions,
        play: PlayEpisodes,
        most_episodes: int,
    ) -> None:
        *_, self._final = checkpoints
        untrained = _untrained(next(iter(checkpoints.values())))
        self._path = [_chance(untrained), untrained, *checkpoints.values()]
        self._names = ["chance", "an untrained network", *(path.name for path in checkpoints)]
        self._options, self._play, self._most = options, play, most_episodes
        self._samples: dict[float, _Sample] = {}
        self.random, self.full = _Sample(RANDOM), self._sample(len(self._path) - 1)
        # Against the full model alone, all weaker players lose alike, however they differ.
        positions = np.linspace(1, len(self._path) - 1, _POOL_SIZE + 1)[1:]
        self._pool = [RANDOM, *(self._sample(float(x)).player for x in positions)]
        self._measure_ends()

    def find(self, target: float) -> WeakerModel:
        """Find the model whose score is nearest to the share `target`, and measure it afresh."""
        low, high = 0.0, len(self._path) - 1.0
        tried = [high] if target > 1 - _NEAR else []
        while len(tried) < _MOST_BISECTIONS and not (tried and self._is_near(tried[-1], target)):
            middle = (low + high) / 2
            if high - low > 1:
                middle = math.ceil(middle)
            tried.append(middle)
            sample = self._sample(middle)
            self._measure(sample, target)
            if self._share(sample) < target:
                low = middle
            else:
                high = middle
        if not self._is_near(position := tried[-1], target):
            position = min(tried, key=lambda x: self._worst_miss(self._samples[x], target))
        fresh = _Sample(self._samples[position].player)
        self._measure(fresh)
        share, score = self._share(fresh), fresh.score
        errors_of_ends = (share * self.full.score.error, (1 - share) * self.random.score.error)
        margin = Z_95 * math.hypot(score.error, *errors_of_ends) / self._gap
        origin = self._describe(position)
        return WeakerModel(self._policy(position), origin, share, margin, score.value)

    @property
    def _gap(self) -> float:
        return self.full.score.value - self.random.score.value

    def _share(self, sample: _Sample) -> float:
        return (sample.score.value - self.random.score.value) / self._gap

    def _is_near(self, position: float, target: float) -> bool:
        return abs(self._share(self._samples[position]) - target) <= _NEAR

    def _worst_miss(self, sample: _Sample, target: float) -> float:
        return abs(self._share(sample) - target) + 2 * sample.score.error / self._gap

    def _measure_ends(self) -> None:
        ends = (self.random, self.full)
        for sample in ends:
            self._extend(sample)
        while unsure := [x for x in ends if self._is_unsure(x)]:
            self._extend(unsure[0])
        full, random = self.full.score, self.random.score
        if self._gap <= CLEAR * math.hypot(random.error, full.error):
            raise ModelError(
                f"{self._final} scores {full.value:.3g}, and random play {random.value:.3g}"
                ", so there are no levels between them. Train it further, or if the game has two "
                "teams and no winner, add `--by return`."
            )

    def _is_unsure(self, sample: _Sample) -> bool:
        """Whether a sample's score is not precise yet, and it may play more episodes."""
        return sample.score.error > _PRECISE * abs(self._gap) and len(sample.scores) < self._most

    def _measure(self, sample: _Sample, target: float | None = None) -> None:
        """Play until the sample is precise, or clearly not on target."""
        if not sample.scores:
            self._extend(sample)
        while self._is_unsure(sample):
            miss = 0 if target is None else abs(self._share(sample) - target)
            if miss > max(_NEAR, CLEAR * sample.score.error / self._gap):
                return
            self._extend(sample)

    def _extend(self, sample: _Sample) -> None:
        count = len(sample.scores)
        more = min(max(_FIRST_EPISODES, count // 2), self._most - count)
        sample.scores += self._play(sample.player, self._pool, more)

    def _sample(self, position: float) -> _Sample:
        if position not in self._samples:
            logger.debug("Trying %s.", self._describe(position))
            model = export(self._policy(position), self._options)
            self._samples[position] = _Sample(Player(str(self._final), model))
        return self._samples[position]

    def _policy(self, position: float) -> Policy:
        before, after = self._path[math.floor(position)], self._path[math.ceil(position)]
        return blend(before, after, position % 1)

    def _describe(self, position: float) -> str:
        before, after = self._names[math.floor(position)], self._names[math.ceil(position)]
        return f"{position % 1:.0%} of the way from {before} to {after}" if position % 1 else after


def blend(start: Policy, end: Policy, share: float) -> Policy:
    """Give the policy whose weights are this share of the way from one policy's to another's."""
    blended, ends = copy.deepcopy(end), end.state_dict()
    weights = start.state_dict().items()
    blended.load_state_dict(
        {key: x.lerp(ends[key], share) if x.is_floating_point() else x for key, x in weights}
    )
    return blended


def same_design(one: Policy, other: Policy) -> bool:
    shapes = [{key: x.shape for key, x in policy.state_dict().items()} for policy in (one, other)]
    return shapes[0] == shapes[1]


def _untrained(policy: Policy) -> Policy:
    """Give a network as training would begin it, behind this policy's normaliser."""
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        untrained = Policy(policy.design)
    untrained.normalizer.load_state_dict(policy.normalizer.state_dict())
    return untrained


@torch.no_grad()
def _chance(policy: Policy) -> Policy:
    """Give a copy of a policy that acts about as random play does."""
    chance = copy.deepcopy(policy)
    for head in filter(None, (chance.continuous, chance.discrete)):
        for weights in head.parameters():
            weights.zero_()
    if isinstance(gaussian := chance.continuous, ClippedGaussian):
        gaussian.log_deviation.fill_(math.log(gaussian.LIMIT * _CHANCE_DEVIATION))
    return chance
