"""The list of all subscribers. Of two that hear one event, the earlier is called first."""

from rollick.core.state import Attributes
from rollick.run.behavior import BehaviorTrainer
from rollick.run.run import Run
from rollick.run.score.best_model import BestModel
from rollick.run.score.early_stop import EarlyStop
from rollick.run.score.matches import Matches
from rollick.run.score.plateau import Plateau
from rollick.run.score.scoring import Scoring
from rollick.run.score.trials import Trials
from rollick.run.score.yardsticks import Yardsticks
from rollick.run.self_play.league import SelfPlay
from rollick.run.subscriber import BehaviorSubscriber, Subscriber
from rollick.run.subscribers.auto_choices import AutoChoices
from rollick.run.subscribers.checkpoints import Checkpoints
from rollick.run.subscribers.curriculum import Curriculum
from rollick.run.subscribers.effort import Effort
from rollick.run.subscribers.evidence import EvidenceLog
from rollick.run.subscribers.findings import Findings
from rollick.run.subscribers.last_lines import LastLines
from rollick.run.subscribers.late_behaviors import LateBehaviors
from rollick.run.subscribers.statistics import Statistics
from rollick.run.subscribers.stats_writers import StatsWriters
from rollick.run.subscribers.tensorboard import TensorBoard
from rollick.run.subscribers.terminal import Terminal
from rollick.run.subscribers.timers_file import TimersFile
from rollick.run.subscribers.video import Video

SUBSCRIBERS: list[type[Subscriber]] = [
    Scoring,  # Lessons and trials go by what it has logged.
    LateBehaviors,
    SelfPlay,
    StatsWriters,
    EarlyStop,
    Plateau,
    TensorBoard,
    Trials,
    Curriculum,
    Matches,  # After self-play has seated its teams.
    BestModel,  # After the scoreboard has been told the lesson's conditions.
    Checkpoints,  # What those above make of an event belongs in the checkpoint.
    Statistics,  # After those that record statistics of the batch that ends a summary.
    Terminal,
    EvidenceLog,  # After the run's first checkpoint, and its other statistics.
    Yardsticks,  # After the final model has been measured and written.
    Findings,
    TimersFile,  # After the last summaries, which take time too.
    Video,
    Effort,
    AutoChoices,  # After a resumed run has its effort back.
    LastLines,
]


def add_subscribers(run: Run, behavior: BehaviorTrainer | None = None) -> None:
    """Build the subscribers of the run, or those of one behavior, and restore their state."""
    owner, scope = (behavior, behavior.name) if behavior else (run, "")
    for kind in SUBSCRIBERS:
        subscriber: Subscriber
        if behavior and issubclass(kind, BehaviorSubscriber):
            subscriber = kind(run, behavior)
        elif not behavior and not issubclass(kind, BehaviorSubscriber):
            subscriber = kind(run)
        else:
            continue
        owner.checkpoint_state.register(kind.__name__, subscriber)
        transient = Attributes(subscriber, subscriber.transient_attributes)
        run.transient_state.register(f"{scope}/{kind.__name__}", transient)
