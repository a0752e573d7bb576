"""The `self_play` section."""

from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from rollick.config.sections.section import Section
from rollick.config.sections.values import Count, Float, Fraction, LocalPath, Positive

OPPONENT_SHARE = 0.5


def _as_list(written: Any) -> Any:
    """Give opponents as a list of text. One needs no brackets, and a run may be a number."""
    if written is None:
        return []
    items = written if isinstance(written, list) else [written]
    return [x if isinstance(x, dict | list) else str(x) for x in items]


Opponents = Annotated[list[LocalPath], BeforeValidator(_as_list)]


class SelfPlaySettings(Section):
    """The `self_play` section: how a team trains against its own earlier snapshots."""

    home = "under `self_play`"
    lenient = True
    synonyms: ClassVar = {"play_against_current_self_ratio": "play_against_latest_model_ratio"}

    save_steps: Count = Field(default=20000, description="steps between snapshots")
    team_change: Count = Field(
        default_factory=lambda s: 5 * s["save_steps"],
        description="steps before the other team learns; 5 x save_steps",
    )
    swap_steps: Count = Field(default=2000, description="opponents' steps before another is drawn")
    window: Positive = Field(default=10, description="snapshots kept")
    play_against_latest_model_ratio: Float = Field(
        default=0.5, description="share of games against the newest weights"
    )
    initial_elo: Float = Field(
        default=1200.0, description="the first ELO, and the rating of random play"
    )
    opponents: Opponents = Field(
        default_factory=list,
        description="fixed opponents: models, checkpoints, runs' folders, heuristic or random",
        exclude_if=lambda opponents: not opponents,
    )
    opponent_share: Fraction = Field(
        default=OPPONENT_SHARE,
        description="share of play against those",
        exclude_if=lambda share: share == OPPONENT_SHARE,
    )
