"""The sections whose settings can also be given as flags. Descriptions are the flags' help."""

import os
import re
from pathlib import Path, PureWindowsPath
from typing import Annotated

from pydantic import Field, field_validator

from rollick.config.changes import read_changes
from rollick.config.sections.section import Section, is_unset
from rollick.config.sections.values import (
    AnyCase,
    Count,
    Float,
    Int,
    LocalPath,
    Positive,
    Seconds,
    Seed,
)
from rollick.core.errors import UsageError
from rollick.core.specs import PictureOrder

Limit = Annotated[Int, Field(ge=-1)]
Port = Annotated[Int, Field(ge=0, le=65535)]

_UNSTORABLE = {
    r'[\x00-\x1f<>:"|?*]': 'has a control character or one of < > : " | ? *',
    r"[ .]$": "ends in a dot or a space",
    r"(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)": "is that of a device",
}
"""The names that Windows does not take for a folder."""


class EnvSettings(Section):
    """Which game is played, and how its copies are started."""

    home = "under `env_settings`"

    env_path: LocalPath | None = Field(
        default=None,
        description="a Unity build, a built-in game, file.py:name, module:name, gym:ID or "
        "pettingzoo:MODULE; without it, wait for the Editor",
    )
    env_args: list[str] | None = Field(
        default=None, description="give the rest of the line to the build"
    )
    base_port: Port = Field(
        default=5005, description="the first player's port, from which the others count; 0 for any"
    )
    editor_port: Annotated[Int, Field(ge=1, le=65535)] | None = Field(
        default=None,
        description="the Editor Training Port in Unity's project settings, if it is not 5004",
        exclude_if=is_unset,
    )
    num_envs: Positive = Field(default=1, description="copies of the game that run at once")
    num_areas: Positive = Field(default=1, description="training areas in each copy")
    timeout_wait: Positive = Field(default=60, description="seconds that a build may stay silent")
    seed: Seed = Field(default=-1, description="the random seed; -1 draws one")
    max_lifetime_restarts: Limit = Field(
        default=10, description="restarts of a player; -1 for no limit"
    )
    restarts_rate_limit_n: Limit = Field(
        default=1, description="restarts in a period; -1 for no limit"
    )
    restarts_rate_limit_period_s: Count = Field(default=60, description="that period, in seconds")
    picture_order: Annotated[PictureOrder | None, AnyCase] = Field(
        default=None,
        description="chw or hwc: how uncompressed pictures are sent, if not as the package does",
        exclude_if=is_unset,
    )


class EngineSettings(Section):
    """The window, the quality and the speed of Unity's engine."""

    home = "under `engine_settings`"

    width: Count = Field(default=84, description="of a player's window, in pixels")
    height: Count = Field(default=84, description="of a player's window, in pixels")
    quality_level: Int = Field(default=5, description="an index into Unity's quality settings")
    time_scale: Float = Field(default=20.0, description="Unity's Time.timeScale")
    target_frame_rate: Int = Field(
        default=-1, description="Unity's target frame rate; -1 for no cap"
    )
    capture_frame_rate: Int = Field(default=60, description="Unity's capture frame rate")
    no_graphics: bool = Field(default=False, description="run players without rendering")
    no_graphics_monitor: bool = Field(
        default=False, description="the same, except for the first player"
    )


class CheckpointSettings(Section):
    """Where a run is stored, what it starts from, and how long it may take."""

    home = "under `checkpoint_settings`"

    run_id: str = Field(
        default="ppo",
        min_length=1,
        description="the name of this run's folder; with auto, run1, run2 and so on",
    )
    initialize_from: str | None = Field(default=None, description="start from this run's weights")
    changes: str | None = Field(
        default=None,
        description="how the game differs from that run's, such as `VectorSensor: inserted 3`",
        exclude_if=is_unset,
    )
    load_model: bool = Field(default=False, description="the old name of --resume")
    resume: bool = Field(default=False, description="go on from this run's last checkpoint")
    resume_from: Count | None = Field(
        default=None,
        description="resume from the checkpoint at this step, or the last before it",
        exclude_if=is_unset,
    )
    force: bool = Field(default=False, description="replace an earlier run of the same name")
    train_model: bool = Field(default=False, description="not needed: training is the default")
    inference: bool = Field(default=False, description="play the run's model, without learning")
    results_dir: LocalPath = Field(default="results", description="the folder that holds all runs")
    lesson: Count | None = Field(
        default=None, description="start every curriculum at this lesson", exclude_if=is_unset
    )

    time_limit: Seconds | None = Field(
        default=None,
        description="save and stop after so long: 90s, 45m, 8h or 2d",
        exclude_if=is_unset,
    )

    @property
    def replaces_run(self) -> bool:
        return self.force and not (self.resume or self.inference)

    def check_new_run_id(self) -> None:
        """Refuse, on every system, to begin a run that could not be stored on all of them.

        This is no validator, since an existing run with such a name must still resume and open.
        """
        # `Path.is_dir` would raise for a name that is too long.
        if os.path.isdir(Path(self.results_dir, self.run_id).expanduser()):  # noqa: PTH112
            return
        for name in PureWindowsPath(self.run_id).parts:
            faults = [fault for pattern, fault in _UNSTORABLE.items() if re.search(pattern, name)]
            if len(name.encode(errors="replace")) > 255:
                faults.append("is longer than 255 bytes")
            if faults:
                raise UsageError(
                    f"The run `{self.run_id}` cannot be stored on every system, since its name "
                    f"{faults[0]}. Choose another --run-id."
                )

    @field_validator("changes")
    @classmethod
    def _readable(cls, changes: str | None) -> str | None:
        read_changes(changes)
        return changes

    @field_validator("run_id")
    @classmethod
    def _inside_results(cls, run_id: str) -> str:
        path = PureWindowsPath(run_id)  # Which takes either kind of slash.
        if path.anchor or ".." in path.parts or not path.parts:
            raise ValueError("must name a folder inside the results. See --results-dir.")
        return run_id


class TorchSettings(Section):
    """The device and the processes that learn."""

    home = "under `torch_settings`"
    lenient = True

    device: str | None = Field(
        default=None, description="cpu, cuda, cuda:N or mps; by default CUDA, for large networks"
    )
    learners: Positive = Field(
        default=1,
        description="processes that share each batch, each with a GPU of its own if it uses one",
        exclude_if=lambda count: count == 1,
    )
    no_overlap: bool = Field(
        default=False, description="stop the game during each update", exclude_if=is_unset
    )
