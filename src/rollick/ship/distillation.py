"""Making a small model that plays as a large one does."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from rollick.config.network import MemorySettings, NetworkSettings
from rollick.core.actor import Actor
from rollick.core.errors import UsageError
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Team
from rollick.evaluation.episodes import mean_and_interval
from rollick.evaluation.players import ActorSource, Player
from rollick.nn.export import ExportOptions
from rollick.nn.pictures import DESIGNS
from rollick.nn.policy import Policy, PolicyDesign
from rollick.run.hardware import using_threads
from rollick.run.models import load_model, model_bytes
from rollick.sdk.model import Model
from rollick.ship.cost import cost
from rollick.ship.evaluator import (
    Evaluator,
    Lineup,
    ModelName,
    behavior_for,
    open_evaluator,
    parse_sources,
)
from rollick.ship.exporting import package_version, run_of, write_model
from rollick.ship.student import BATCH_SIZE, Student, Teacher

logger = logging.getLogger(__name__)

ROUNDS = 20
"""The student plays, and then learns, this many times."""
PASSES = 32
"""It is trained on this many examples for each one that it gathers."""
_LEAST_GRADIENT_STEPS, _SAMPLED_CHOICES, _SEQUENCE_LENGTH = 800, 4, 32


def distill(
    source: ModelName,
    *,
    hidden_units: int,
    out: ModelName,
    num_layers: int = 2,
    steps: int = 300_000,
    episodes: int = 200,
    others: Sequence[ModelName] = (),
    unity_package: str | None = None,
    **flags: Any,
) -> dict[str, Any]:
    """Train a small model as `rollick distill` does, and give what it prints with `--json`.

    Args:
        source: The teacher: a run's folder, a checkpoint or an ONNX file.
        steps: How many decisions the student makes in the game.
        episodes: How many each of the two is then scored over.
        others: Who plays the other behaviors, if not the run's own models, as `Behavior=MODEL`.
        flags: Any other flag of the command, with `_` for `-`.
    """
    (teacher,), out = parse_sources([source]), Path(out).expanduser()
    options = ExportOptions(package_version(unity_package))
    if min(hidden_units, num_layers, steps, episodes) < 1:
        raise UsageError("--hidden-units, --num-layers, --steps and --episodes must be at least 1.")
    if not teacher.is_model or out.suffix.lower() != ".onnx" or out.is_dir():
        raise UsageError("The teacher must be a model, and --out a file whose name ends in .onnx.")
    run = None if teacher.path.is_dir() else run_of(teacher.path)
    rest = [*parse_sources(others), ActorSource(str(run.path if run else teacher.path))]

    with open_evaluator([teacher.path], **flags) as game:
        game.meet(lambda names: any(teacher.may_play(name, names) for name in names))
        name = behavior_for(teacher, game.behaviors)
        spec, path = game.behaviors[name], teacher.file_for(name)
        if out.exists() and out.samefile(path):
            raise UsageError(f"{out} is the teacher itself. Choose another --out.")
        large = load_model(path, spec)
        around = game.lineup([ActorSource(str(path), name), *rest])
        design = _design(large, spec, hidden_units, num_layers)
        written = write_model(_train(game, name, design, large, around, steps), options, out)

        def describe(model: Model) -> dict[str, Any]:
            game.restart(game.seed + 1)
            scores = game.scores(lambda team: model, around, [name], episodes)
            score, interval = mean_and_interval(scores)
            played = {"model": str(model.path), "score": score, "interval": list(interval)}
            return played | cost(model, model_bytes(model.path, spec))

        logger.info("Scoring both models over %d new episodes.", episodes)
        models = {"teacher": describe(large), "student": describe(Model(out))}
        return {"behavior": name, "measure": game.measure, **models, **written}


def _design(teacher: Model, spec: BehaviorSpec, width: int, layers: int) -> PolicyDesign:
    """The student has memory if its teacher has, and a small encoder for pictures."""
    remembered = teacher.shape("recurrent_in")[-1] if "recurrent_in" in teacher.inputs else 0
    memory = MemorySettings(memory_size=2 * width, sequence_length=_SEQUENCE_LENGTH)
    side = min((min(x.shape[1:]) for x in spec.sensors if x.is_picture), default=math.inf)
    network = NetworkSettings(
        normalize=True,
        hidden_units=width,
        num_layers=layers,
        vis_encode_type="simple" if side >= DESIGNS["simple"].min_side else "fully_connected",
        memory=memory if remembered else None,
        goal_conditioning_type="none",
    )
    package = spec.unity_package or ((2,) if teacher.barracuda_inputs else ())
    return PolicyDesign(replace(spec, unity_package=package), network)


def _train(
    game: Evaluator, name: str, design: PolicyDesign, teacher: Model, around: Lineup, steps: int
) -> Policy:
    actions = design.spec.actions

    def lineup(team: Team) -> Player | Actor:
        if team.behavior != name:
            return around(team)
        likeliest = game.actor(teacher, team, deterministic=True) if actions.continuous else None
        samples = range(_SAMPLED_CHOICES if actions.branches else 1)
        return student.actor(Teacher(likeliest, [game.actor(teacher, team) for _ in samples]))

    gradient_steps = max(_LEAST_GRADIENT_STEPS, steps * PASSES // BATCH_SIZE) // ROUNDS
    with torch.random.fork_rng([]), using_threads(1):
        torch.manual_seed(game.seed)
        student = Student(name, design, game.rng)
        playing = game.steps(lineup)
        for done in range(1, ROUNDS + 1):
            while student.steps < steps * done / ROUNDS:
                next(playing)
            student.learn(gradient_steps, (done - 1) / ROUNDS, done / ROUNDS)
            if not done % (ROUNDS // 4):
                logger.info("The student has learnt from %d steps.", student.steps)
    return student.policy
