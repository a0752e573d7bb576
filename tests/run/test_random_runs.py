"""Small runs that are drawn at random, since most faults lie where two features meet.

For a long search, set `RANDOM_RUNS` to a number of runs. Those are drawn afresh each time.
"""

import os
import shutil
import signal
from collections import Counter, deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from helpers import quick, read_json, run, run_model
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from rollick.checkpoints.checkpoint import read_checkpoint
from rollick.core.environment import GameClosed
from rollick.core.errors import GameError
from rollick.core.specs import ActionSpec, SensorSpec
from rollick.core.steps import Team
from rollick.games.environment import GameEnvironment
from rollick.games.game import Game, Outcome, Side

LONG_SEARCH = int(os.environ.get("RANDOM_RUNS", "0"))
RUN, BEHAVIORS = Path("results/ppo"), ("Same", "Opposite")
STEPS = {"ppo": 3000, "poca": 3000, "sac": 3000, "auto": 8000}
STOPS = ("none", "interrupt", "two interrupts", "game closed", "game failed", "kill")


class Plan(NamedTuple):
    trainer: str
    behaviors: int = 1
    teams: int = 1
    self_play: bool = False
    group_size: int = 0
    areas: int = 8
    length: int = 1
    continuous: bool = False
    lessons: bool = False
    no_overlap: bool = False
    stop: str = "none"
    stop_at: float = 0.5
    seed: int = 1
    # Only `auto` is given what follows.
    effort: float = 1
    glitch_frame: int = 0
    first_lessons_pay: float = 1
    groups_from_frame: int = 0

    @property
    def max_steps(self):
        """A crowd needs some frames to learn in, however many steps each of them brings."""
        agents = self.areas * self.teams * max(1, self.group_size)
        steps = STEPS[self.trainer] + 16 * agents * self.length
        if self.trainer != "auto":
            return steps
        # The scale of rewards takes two windows to shrink, and a late group's critic warms up.
        is_upset = self.glitch_frame or self.first_lessons_pay != 1 or self.groups_from_frame
        return int(steps / min(1, self.effort)) + (8000 if is_upset else 0)


plans = st.builds(
    Plan,
    trainer=st.sampled_from(list(STEPS)),
    behaviors=st.integers(1, 2),
    teams=st.integers(1, 2),
    self_play=st.booleans(),
    group_size=st.integers(0, 2),
    areas=st.sampled_from([8, 1, 3, 60] if LONG_SEARCH else [8, 3]),
    length=st.integers(1, 3),
    continuous=st.booleans(),
    lessons=st.booleans(),
    no_overlap=st.booleans(),
    stop=st.sampled_from(STOPS),
    stop_at=st.sampled_from([0.5, 0.01, 0.2, 0.9]),
    seed=st.integers(0, 999),
    effort=st.sampled_from([1, 0.5, 2, 4, 0.1, 0.25, 8, 16] if LONG_SEARCH else [1, 0.5, 2]),
    glitch_frame=st.sampled_from([0, 1, 30]),
    first_lessons_pay=st.sampled_from([1, 1000, 0.001]),
    groups_from_frame=st.sampled_from([0, 3, 100]),
)


class Quiz(Game):
    """Each agent is shown a bit of its own. `Same` is paid to repeat it, and `Opposite` to flip it.

    It is stopped, in the way that `stop` names, once it has been given `stop_after` answers.
    """

    def __init__(self, plan, stop="none", stop_after=0):
        names = BEHAVIORS[: plan.behaviors]
        teams = [(name, number) for name in names for number in range(plan.teams)]
        sensors, grouped = (SensorSpec("bit", (1,)),), bool(plan.group_size)
        self.sides = tuple(Side(Team(*team), sensors, grouped) for team in teams)
        self.seats = tuple(np.repeat(range(len(teams)), max(1, plan.group_size)))
        self.actions = ActionSpec(1) if plan.continuous else ActionSpec(0, (2,))
        super().__init__(plan.areas, plan.seed)
        self.bits, self.time = np.zeros(len(self.side_of), int), np.zeros(plan.areas, int)
        self.frame = 0
        self.flips = self.side_of // plan.teams
        # None of what follows is an array or a number, so a resume does not bring it back.
        self.plan, self.stop = plan, {stop_after: stop}
        self.answers, self.latest = Counter(), deque(maxlen=1 + 100 // plan.areas)

    def begin(self, areas):
        self.time[areas] = 0

    def observe(self, agents):
        return (2 * self.bits[agents, None].astype(np.float32) - 1,)

    def act(self, actions):
        chosen = np.c_[actions.continuous, actions.discrete][:, 0]
        right = (chosen > 0) == (self.bits ^ self.flips)
        self.latest.append((self.bits, chosen, right))
        self.answers.update(BEHAVIORS[flip] for flip in self.flips)
        for after in [x for x in self.stop if self.answers["Same"] >= x]:
            stop_the_run(self.stop.pop(after))
        self.bits = self.rng.integers(2, size=len(self.bits))
        self.time += 1
        self.frame += 1
        reward = right / self.plan.length
        if self.plan.trainer == "auto":
            if not self.parameter("level", 1, np.arange(1))[0]:
                reward *= self.plan.first_lessons_pay
            if self.frame == self.plan.glitch_frame:
                reward += 1e6
        return Outcome(reward, self.time == self.plan.length)


class LateGroups(GameEnvironment):
    """Its agents say that they are in no group, until the frame that the plan names."""

    def receive(self):
        steps, plan = super().receive(), self.game.plan
        if plan.trainer == "auto" and self.game.frame < plan.groups_from_frame:
            for step in steps.values():
                for reports in filter(None, (step.decisions, step.endings)):
                    object.__setattr__(reports, "group", 0 * reports.group)
        return steps


def stop_the_run(how):
    for _ in range({"interrupt": 1, "two interrupts": 2}.get(how, 0)):
        signal.raise_signal(signal.SIGINT)
    if how == "kill":  # The files as they are now are all that a kill would leave.
        shutil.copytree(RUN, "killed")
    if how in ("game closed", "kill"):
        raise GameClosed
    if how == "game failed":
        raise GameError("The game has crashed.")


def train(game, **flags):
    plan = game.plan
    behavior = quick("sac" if plan.trainer == "sac" else "ppo", trainer_type=plan.trainer)
    if plan.trainer == "auto":
        del behavior["hyperparameters"]
        behavior["effort"] = plan.effort
    behavior |= {"max_steps": plan.max_steps, "reward_signals": {"extrinsic": {"gamma": 0.5}}}
    behavior |= {"checkpoint_interval": 1000, "keep_checkpoints": 0, "summary_freq": 500}
    if plan.self_play and plan.teams == 2:
        behavior["self_play"] = {"save_steps": 300, "swap_steps": 200, "team_change": 700}
    criteria = {"behavior": "Same", "measure": "progress", "threshold": 0.3, "require_reset": True}
    lessons = [
        {"name": "a", "value": 0, "completion_criteria": criteria},
        {"name": "b", "value": 1},
    ]
    sections = (
        {"environment_parameters": {"level": {"curriculum": lessons}}} if plan.lessons else {}
    )
    environment = LateGroups(game)
    return run(environment, behavior, sections, plan.seed, no_overlap=plan.no_overlap, **flags)


def saved_steps():
    return {x.parent.name: read_checkpoint(x).step for x in RUN.glob("*/checkpoint.pt")}


def stop_and_resume(plan):
    """Gives the resumed game and its results, after checking what the stop has left."""
    first = Quiz(plan, plan.stop, plan.stop_at * plan.max_steps)
    with suppress(GameError):
        assert not train(first).completed
    if plan.stop == "kill":
        shutil.rmtree(RUN)
        Path("killed").rename(RUN)
    # A new lesson removes the best model, and only a few samples of episodes are ever kept.
    files = {x for x in RUN.rglob("*") if not (x.match("*.best.onnx") or x.match("episodes-*"))}
    before = saved_steps()
    numbered = {x: x.read_bytes() for x in RUN.glob("*/*-*.*") if x.suffix in (".pt", ".onnx")}
    assert before.keys() == first.answers.keys()
    if plan.stop != "kill" and not (plan.self_play and plan.teams == 2):
        unsaved = 256 + 2 * plan.length * len(first.bits)  # A batch, and the open episodes.
        assert all(first.answers[name] - unsaved <= step for name, step in before.items())

    results = train(second := Quiz(plan), resume=True)
    assert files <= set(RUN.rglob("*"))
    assert numbered == {path: path.read_bytes() for path in numbered}
    for name, progress in results.behaviors.items():
        assert progress.steps <= first.answers[name] + second.answers[name]
    return second, results


@settings(
    max_examples=LONG_SEARCH or 3,
    derandomize=not LONG_SEARCH,
    phases=[Phase.explicit, Phase.generate],  # Shrinking would take hundreds of runs.
)
@example(Plan("ppo", behaviors=2, teams=2, lessons=True, stop="kill"))
@example(Plan("poca", teams=2, self_play=True, group_size=2, length=2, stop="two interrupts"))
@example(Plan("auto", teams=2, stop="game failed", stop_at=0.2))
@example(Plan("auto", continuous=True, group_size=2, groups_from_frame=100, stop="interrupt"))
@example(Plan("auto", lessons=True, first_lessons_pay=1000, glitch_frame=1, effort=4, stop="kill"))
@given(plans)
def test_any_run_learns_counts_and_exports_rightly_and_loses_nothing(plan):
    shutil.rmtree("results", ignore_errors=True)
    if plan.stop == "none":
        results = train(game := Quiz(plan))
        assert all(x.steps <= game.answers[name] for name, x in results.behaviors.items())
    else:
        game, results = stop_and_resume(plan)
    assert results.completed
    assert saved_steps() == {name: x.steps for name, x in results.behaviors.items()}
    assert min(saved_steps().values()) >= plan.max_steps
    if plan.lessons:
        assert read_json(RUN / "run_logs/training_status.json")["level"]["lesson_num"] == 1
    if not (plan.self_play and plan.teams == 2):  # An opponent may be an early snapshot.
        right = np.array([right for *_, right in game.latest])
        assert min(right[:, game.side_of == side].mean() for side in game.seats) > 0.7

    played = Quiz(plan._replace(self_play=False), "game closed", 100)
    train(played, inference=True, deterministic=True)
    bits, chosen, right = map(np.array, zip(*played.latest, strict=True))
    assert right.all()
    for flip, name in enumerate(BEHAVIORS[: plan.behaviors]):
        seen = 2 * bits[:, played.flips == flip].reshape(-1, 1) - 1
        outputs = run_model(RUN / f"{name}.onnx", obs_0=seen, action_masks=np.ones((len(seen), 2)))
        exported = outputs[
            f"deterministic_{'continuous' if plan.continuous else 'discrete'}_actions"
        ]
        wanted = chosen[:, played.flips == flip]
        np.testing.assert_allclose(exported.ravel(), wanted.ravel(), atol=1e-4)
