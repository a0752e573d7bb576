import json
import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rollick.checkpoints.folder import open_folder
from rollick.config.load import load
from rollick.config.merging import overlay
from rollick.core.episodes.table import Ending, EpisodeTable
from rollick.core.system.rpc import LocalClient
from rollick.evaluation.play.match import MatchRunner
from rollick.evaluation.play.players import read_onnx
from rollick.learn.context import LearnerContext
from rollick.learn.data.batches import TrajectoryBatch, no_rows
from rollick.learn.data.tree import extended
from rollick.learn.registry import build_learner, choose_recipe
from rollick.run.collect.local import LocalCollector
from rollick.run.remote.client import SERVER
from rollick.run.runner import Runner

SHARED = Path(os.environ.get("ROLLICK_SHARED", Path(__file__).resolve().parents[2] / "shared"))
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the shared folder is absent")
needs_posix = pytest.mark.skipif(
    sys.platform == "win32", reason="Windows lacks such terminals and signals"
)

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
ROLLICK = [sys.executable, "-m", "rollick"]
QUICK = {
    "ppo": {
        "hyperparameters": {"batch_size": 64, "buffer_size": 256, "learning_rate": 3e-3},
        "network_settings": {"hidden_units": 32},
        "max_steps": 6000,
    },
    "sac": {
        "trainer_type": "sac",
        "hyperparameters": {
            "batch_size": 64,
            "learning_rate": 3e-3,
            "init_entcoef": 0.05,
            "steps_per_update": 8,
            "tau": 0.05,
        },
        "network_settings": {"hidden_units": 32},
        "max_steps": 4000,
    },
}


def quick(trainer="ppo", *changes, **more):
    """Settings that learn a probe in seconds, with these laid over them."""
    settings = QUICK[trainer]
    for change in (*changes, more):
        settings = overlay(settings, change)
    return settings


def behavior_settings(written):
    return load({"default_settings": written}).default_settings


def design_for(spec, settings):
    return choose_recipe(spec, settings).design(spec)


def learner_for(spec, written, lags=False):
    settings = behavior_settings(written)
    context = LearnerContext(np.random.default_rng(0), torch.device("cpu"), list, lags)
    return build_learner(spec, choose_recipe(spec, settings), settings, context)


def run(environment, behavior, sections=None, seed=1, learner_client=None, **flags):
    """By default with the learners in this process, which gives the same numbers sooner."""
    settings = load({"default_settings": behavior} | (sections or {}), seed=seed, **flags).seeded()
    folder = open_folder(settings.checkpoint_settings)
    collector, learners = LocalCollector(environment), learner_client or LocalClient(SERVER)
    return Runner(settings, folder, collector, learners, lambda *shown: None).run()


def score(environment, behavior, sections=None, **flags):
    (progress,) = run(environment, behavior, sections, force=True, **flags).behaviors.values()
    return progress.mean_reward


def played(environment, run_id="ppo", deterministic=False):
    """The mean return of a run's exported model, over fresh episodes."""
    (model,) = (x for x in Path("results", run_id).glob("*.onnx") if ".best" not in x.name)
    runner, player = MatchRunner(environment, 1, deterministic=deterministic), read_onnx(model)
    match = runner.play(lambda team, specs: player, 400)
    return EpisodeTable.joined(list(match.episodes.values())).returns.mean()


def command(*arguments, **options):
    line = [*ROLLICK, *map(str, arguments)]
    return subprocess.run(line, capture_output=True, encoding="utf-8", check=False, **options)


def charts(folder):
    """{tag: {step: value}}."""
    events = EventAccumulator(str(folder), size_guidance={"scalars": 0}).Reload()
    tags = events.Tags()["scalars"]
    return {tag: {point.step: point.value for point in events.Scalars(tag)} for tag in tags}


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def run_model(model, **inputs):
    session = onnxruntime.InferenceSession(model if isinstance(model, bytes) else str(model))
    feed = {node.name: np.asarray(inputs[node.name], np.float32) for node in session.get_inputs()}
    names = [node.name for node in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def weights(run_id):
    """Of every network, by behavior."""
    paths = Path("results", run_id).glob("*/checkpoint.pt")
    return {path.parent.name: torch.load(path)["tensors"] for path in paths}


def episodes(returns, **columns):
    """A table of episodes that have ended. A column may be one value for all."""
    given = {"returns": returns, "numbers": np.arange(len(returns)), "endings": Ending.ENDED}
    given |= columns
    return EpisodeTable(
        **{
            name: np.broadcast_to(given.get(name, 0), len(returns)).astype(empty.dtype)
            for name, empty in vars(EpisodeTable()).items()
        }
    )


def blank_batch(learner, length):
    """Give enough trajectories of this length for an update."""
    slots = np.arange(math.ceil(learner.steps_wanted / length))
    rows = extended(no_rows(learner.policy.design), len(slots) * (length + 1))
    rows.allowed[:], rows.reward[:] = True, 1
    return TrajectoryBatch(
        rows,
        times=np.tile(np.arange(length + 1), len(slots)),
        lengths=np.full(len(slots), length),
        slots=slots,
        first=np.full(len(slots), True),
        ended=np.full(len(slots), False),
        groups=slots,
        began=slots,
    )
