"""The `.pt` file: a learner's state, as tensors and plain values that can run no code."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from rollick.checkpoints.files import reading, replacing
from rollick.checkpoints.migrations import (
    from_format_1,
    from_format_2,
    from_format_3,
    from_format_4,
    infer_roles,
)
from rollick.checkpoints.mlagents.tensors import NEVER_READ, translate
from rollick.checkpoints.serialization import decode, encode
from rollick.core.errors import DamagedError, ResultsError
from rollick.nn.roles import Role, Roles

FORMAT = 5
_SHOWN_MISFITS = 6


@dataclass(frozen=True)
class Checkpoint:
    """One behavior's saved state: its learner's tensors, and plain values.

    Attributes:
        branches: The sizes of the discrete actions, which no tensor's shape gives away.
        roles: What each network is for.
        values: Its `name`, `design` and `recipe`, the `serial` number of its save, and the state of
            its `behavior` and of its `run`.
        lacks: The prefixes of the tensors' names that its writer never saves.
    """

    step: int
    tensors: Mapping[str, Tensor]
    branches: tuple[int, ...]
    roles: Roles = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)
    lacks: tuple[str, ...] = ()

    def serialize(self) -> bytes:
        data = io.BytesIO()
        saved = {"step": self.step, "tensors": dict(self.tensors), "branches": self.branches}
        saved["roles"] = {name: role.value for name, role in self.roles.items()}
        torch.save({"format": FORMAT, **saved, "values": encode(dict(self.values))}, data)
        return data.getvalue()

    def only(self, prefix: str) -> "Checkpoint":
        return replace(
            self, tensors={k: x for k, x in self.tensors.items() if k.startswith(prefix)}
        )

    def restore(self, live: "Checkpoint") -> list[str]:
        """Copy what fits into the live tensors. Gives a line for each thing that does not."""
        misfits, fitting = [], []
        if self.branches != live.branches:
            misfits.append(f"its branches are {self.branches}, and the game's {live.branches}")
        wanted = {name: x for name, x in live.tensors.items() if not name.startswith(self.lacks)}
        for name in wanted | dict(self.tensors):
            saved, target = self.tensors.get(name), wanted.get(name)
            if saved is not None and target is not None and saved.shape == target.shape:
                fitting.append((target, saved))
            elif not name.startswith("adam."):  # That only repeats what is said of its weight.
                misfits.append(f"{name} is {_shape(saved)} there, and {_shape(target)} here")
        # A backbone that a critic shares comes twice, and the policy's copy may be the newer.
        for target, saved in reversed(fitting):
            target.copy_(saved)
        if len(misfits) > _SHOWN_MISFITS:
            misfits[_SHOWN_MISFITS:] = [f"and {len(misfits) - _SHOWN_MISFITS} more"]
        return misfits


def read_checkpoint(path: Path) -> Checkpoint:
    """Read a checkpoint of Rollick, in any format, or one of ML-Agents."""
    saved = read_plain(path)
    try:
        if "Policy" in saved:
            step, tensors, branches = translate(saved)
            roles = infer_roles(tensors)
            return Checkpoint(step, tensors, branches, roles, lacks=NEVER_READ)
        if saved["format"] > FORMAT:
            raise ResultsError(
                f"{path} is in format {saved['format']}, and this version of Rollick reads up to "
                f"{FORMAT}. Upgrade Rollick."
            )
        tensors, values = saved["tensors"], saved["values"]
        if saved["format"] == 1:
            tensors, values = from_format_1(tensors, values)
        else:
            values = decode(values)
        if saved["format"] == 2:
            tensors = from_format_2(tensors)
        if saved["format"] <= 3:
            tensors = from_format_3(tensors)
            roles = infer_roles(tensors)
        else:
            roles = {name: Role(role) for name, role in saved["roles"].items()}
        if saved["format"] <= 4:
            tensors, roles = from_format_4(tensors, roles)
        return Checkpoint(saved["step"], tensors, saved["branches"], roles, values)
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise ResultsError(f"{path} is not a checkpoint of Rollick or of ML-Agents.") from error


def read_plain(path: Path) -> Any:
    try:
        with reading(path) as file, zipfile.ZipFile(file) as archive:
            if archive.testzip():  # PyTorch does not look at the checksums.
                raise zipfile.BadZipFile
            file.seek(0)
            return torch.load(file, map_location="cpu", weights_only=True)
    except OSError as error:
        raise ResultsError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # A damaged archive can raise nearly anything.
        raise DamagedError(f"{path} is damaged, or holds more than tensors and numbers.") from error


def write_plain(path: Path, values: dict[str, Any]) -> None:
    with replacing(path) as file:
        torch.save({"format": FORMAT, **values}, file)


def _shape(tensor: Tensor | None) -> str:
    return "absent" if tensor is None else str(tuple(tensor.shape))
