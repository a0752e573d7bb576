"""`training_status.json`: each behavior's checkpoints and ELO, and each parameter's lesson."""

import json
import logging
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel, TypeAdapter, ValidationError

from rollick.core.version import __version__
from rollick.store.files import write

logger = logging.getLogger(__name__)


class Entry(BaseModel):
    steps: int
    file_path: str
    reward: float | None
    creation_time: float
    auxillary_file_paths: list[str]  # Spelt as ML-Agents spells it.


class Record(BaseModel, extra="allow"):
    """What is known of one behavior, or of one environment parameter."""

    checkpoints: list[Entry] = []
    final_checkpoint: Entry | None = None
    best: Entry | None = None
    elo: float | None = None
    lesson_num: int | None = None


_Records = TypeAdapter(dict[str, Record])


class Status:
    def __init__(self, path: Path, resume: bool) -> None:
        self._path = path
        self._records: dict[str, Record] = {}
        try:
            if resume:
                self._records = _Records.validate_json(path.read_bytes())
        except (OSError, ValidationError):
            logger.warning("%s cannot be read, so earlier checkpoints will all be kept.", path)

    @property
    def lessons(self) -> dict[str, int]:
        return {name: x.lesson_num for name, x in self._records.items() if x.lesson_num}

    def __getitem__(self, name: str) -> Record:
        return self._records.setdefault(name, Record())

    def save(self) -> None:
        saved: dict[str, Any] = _Records.dump_python(self._records, exclude_defaults=True)
        saved["metadata"] = {
            "stats_format_version": "0.3.0",
            "rollick_version": __version__,
            "torch_version": torch.__version__,
        }
        write(self._path, json.dumps(saved, indent=4).encode())
