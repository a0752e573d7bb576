"""`training_status.json`: ML-Agents' view of the state that Rollick keeps in its checkpoints."""

import json
import logging
from collections.abc import Mapping
from typing import Any

import torch
from pydantic import BaseModel, TypeAdapter, ValidationError

from rollick.checkpoints.files import write
from rollick.checkpoints.folder import RunFolder
from rollick.core.system.names import newest, versions
from rollick.core.version import __version__

logger = logging.getLogger(__name__)

State = dict[str, Any]


class _Entry(BaseModel):
    steps: int
    reward: float | None
    creation_time: float


class _Record(BaseModel):
    """What the file says of one behavior, or of one environment parameter."""

    checkpoints: list[_Entry] = []
    elo: float | None = None
    lesson_num: int | None = None


def write_status(folder: RunFolder, behaviors: Mapping[str, State], run: State) -> None:
    def listed(entry: State, model: object, *others: object) -> State:
        # The last key is spelt as ML-Agents spells it.
        return _Entry(**entry).model_dump() | {
            "file_path": str(model),
            "auxillary_file_paths": list(map(str, others)),
        }

    status: dict[str, State] = {name: {} for name in behaviors}
    for name, state in behaviors.items():
        for entry in state.get("CheckpointManager", {}).get("entries", ()):
            model, tensors = (folder.numbered(name, entry["steps"], x) for x in (".onnx", ".pt"))
            if versions(tensors):
                status[name].setdefault("checkpoints", []).append(listed(entry, model, tensors))
            status[name]["final_checkpoint"] = listed(entry, folder.model(name), tensors)
        if best := state.get("BestModel", {}).get("best"):
            status[name]["best"] = listed(best, folder.best_model(name))
        if pool := state.get("OpponentPool"):
            status[name]["elo"] = pool["rating"]
    for name, number in run["Curriculum"]["numbers"].items():
        status.setdefault(name, {})["lesson_num"] = number
    tools = {"rollick_version": __version__, "torch_version": torch.__version__}
    status["metadata"] = {"stats_format_version": "0.3.0", **tools}
    write(folder.status, json.dumps(status, indent=4).encode())


def read_status(folder: RunFolder) -> tuple[dict[str, State], State]:
    """Give the behaviors' states and the run's, for checkpoints that do not hold them.

    Those are ML-Agents' checkpoints, and those of format 1.
    """
    try:
        records = TypeAdapter(dict[str, _Record]).validate_json(newest(folder.status).read_bytes())
    except (OSError, ValidationError):
        logger.warning("%s cannot be read, so earlier checkpoints will all be kept.", folder.status)
        records = {}
    behaviors: dict[str, State] = {}
    for name, record in records.items():
        entries = [entry.model_dump() for entry in record.checkpoints]
        rewards = [entry["reward"] for entry in entries[-1:] if entry["reward"] is not None]
        behaviors[name] = {
            "CheckpointManager": {"entries": entries},
            "EpisodeStats": {"recent": rewards},
        } | ({} if record.elo is None else {"OpponentPool": {"rating": record.elo}})
    numbers = {name: record.lesson_num for name, record in records.items() if record.lesson_num}
    return behaviors, {"Curriculum": {"numbers": numbers}}
