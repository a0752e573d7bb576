"""The files of a run that are shared, without what they say about the machine that made them.

A full path nearly always holds its user's name, so only a path's last part is shared. And a run
that comes from someone else must not choose a program to start on this machine.
"""

import io
import json
import logging
import re
from pathlib import Path
from typing import Any

import yaml
from tensorboard.summary.writer.record_writer import RecordWriter

from rollick.checkpoints.files import write
from rollick.config.load import load
from rollick.config.sections.run import RunSettings
from rollick.core.errors import ConfigError, ResultsError
from rollick.core.model_file import read_model
from rollick.monitor.event_files import read_events

logger = logging.getLogger(__name__)

_EVENTS = "events.out.tfevents"
_UNCHANGED = ("README.md", "*/checkpoint.pt", "*/*-*.pt", "*.onnx.data", "*/*.onnx.data")
_FOLDERS = re.compile(
    r"""
    (?: ^ | (?<= [\s=:,"'] ) )                    # A path begins a word, or a flag's value,
    (?= (?: [A-Za-z]: | ~\w* | \.\. )? [/\\] \S)  # with a root, a drive, a home or a parent.
    .* [/\\] (?= [^/\\] )                         # Its folders may have spaces in their names.
    """,
    re.VERBOSE,
)


def shared_files(run: Path, settings: RunSettings, settings_file: str) -> dict[str, Path | bytes]:
    """Return each file's content by its name in the repository.

    The players' logs, the replay buffers and whatever a user has put in the folder are left out.
    """
    files: dict[Path, Path | bytes] = {x: x for pattern in _UNCHANGED for x in run.glob(pattern)}
    files |= {x: _model(x) for x in (*run.glob("*.onnx"), *run.glob("*/*.onnx"))}
    files |= {x: _log(x) for x in run.glob("run_logs/*.json")}
    files |= {_without_host(x): _events(x) for x in run.glob(f"*/{_EVENTS}.*")}
    document = without_folders(settings.as_dict())
    return {path.relative_to(run).as_posix(): content for path, content in files.items()} | {
        "config.json": json.dumps(document).encode(),
        Path(settings_file).name: yaml.safe_dump(document, sort_keys=False).encode(),
    }


def remove_programs(run: Path) -> None:
    """Take `env_path` and `env_args` out of each file from which `--resume` could read them."""
    for path in sorted(run.rglob("*")):
        if not re.fullmatch(r"configuration.*\.yaml", path.name, re.IGNORECASE):
            continue
        try:
            settings = load(path)
        except ConfigError:  # A flag could still make it load, with whatever it names.
            aside = path.replace(f"{path}.txt")
            logger.warning("%s has errors, so it is now %s.", path, aside.name)
            continue
        game = settings.env_settings
        if game.env_path or game.env_args:  # Even a built-in game's name can lead to a build.
            command = " ".join(filter(None, [game.env_path, *(game.env_args or ())]))
            logger.warning(
                "%s would have started `%s`. That was taken out: name your own game with --env.",
                path,
                command,
            )
            game.env_path = game.env_args = None
            write(path, settings.as_record().encode())


def without_folders(value: Any) -> Any:
    """Cut each full path in a JSON value down to its last part."""
    match value:
        case dict():
            return {key: without_folders(item) for key, item in value.items()}
        case list():
            return list(map(without_folders, value))
        case str():
            # The last part of the home folder is itself the user's name.
            home = re.escape(str(Path.home())) + r"(?=[/\\]?(\s|$))"
            return _FOLDERS.sub("", re.sub(home, "~", value))
    return value


def _log(path: Path) -> bytes:
    try:
        return json.dumps(without_folders(json.loads(path.read_bytes())), indent=4).encode()
    except ValueError as error:
        raise ResultsError(f"{path} is damaged. Move it away to go on.") from error


def _model(path: Path) -> bytes:
    """Give a model's bytes, without the stack traces that ML-Agents' exporter leaves in it."""
    model = read_model(path)
    for node in model.graph.nodes:
        node.ClearField("doc_string")
        node.ClearField("metadata")
    return bytes(model.SerializeToString())


def _events(path: Path) -> bytes:
    """Give an event file's charts, without the text that repeats the settings and their paths."""
    data = io.BytesIO()
    records = RecordWriter(data)
    for event in read_events(path):
        if not any(x.metadata.plugin_data.plugin_name == "text" for x in event.summary.value):
            records.write(event.SerializeToString())
    return data.getvalue()


def _without_host(path: Path) -> Path:
    """Give an event file's path without the computer's name, which is often its owner's."""
    return path.with_name(".".join([_EVENTS, *filter(str.isdigit, path.name.split("."))]))
