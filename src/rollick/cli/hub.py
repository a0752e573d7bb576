"""`rollick push` and `rollick pull`: the only commands that reach beyond this machine."""

import argparse
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rollick.config.load import load
from rollick.core.errors import ResultsError, UsageError
from rollick.core.system.extras import require

_CARD = """\
---
library_name: ml-agents
tags: {tags}
---

# {run_id}

An agent for Unity ML-Agents, shared with Rollick. Its `.onnx` file goes into the Model field of an
agent's Behavior Parameters. `configuration.yaml` has its settings.
"""


def add_push_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", type=Path, help="a run's folder")
    parser.add_argument("--repo-id", required=True, metavar="USER/NAME", help="where it goes")
    parser.add_argument(
        "--public", action="store_true", help="a new repository is otherwise private"
    )
    parser.add_argument(
        "--commit-message", default="Share a run", metavar="X", help="describes this upload"
    )
    parser.add_argument(
        "--local-dir", type=Path, metavar="X", help="ML-Agents' name for the folder"
    )
    parser.add_argument("--run-id", metavar="X", help="the title of the model card")
    parser.add_argument(
        "--configfile-name",
        default="configuration.yaml",
        metavar="X",
        help="the file with its settings",
    )


def push(
    run: Path | None,
    repo_id: str,
    public: bool,
    commit_message: str,
    local_dir: Path | None,
    run_id: str | None,
    configfile_name: str,
) -> None:
    """Upload a run's models, checkpoints, charts and settings to the Hugging Face Hub."""
    from rollick.checkpoints.sharing import shared_files

    if not (run := run or local_dir):
        raise UsageError("Name the run's folder.")
    hub = _hub_library()
    settings = load(run / configfile_name)
    tags = [*(f"ML-Agents-{name}" for name in settings.behaviors), "reinforcement-learning"]
    card = _CARD.format(tags=json.dumps(tags), run_id=run_id or run.resolve().name)
    files = {"README.md": card.encode(), **shared_files(run, settings, configfile_name)}
    with _talking_to_hub(repo_id):
        client = hub.HfApi()
        repo_id = client.create_repo(repo_id, private=not public, exist_ok=True).repo_id
        additions = [hub.CommitOperationAdd(*pair) for pair in files.items()]
        client.create_commit(repo_id, additions, commit_message=commit_message)
    print(f"Uploaded {len(files)} files to {repo_id}.")


def add_pull_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repo-id", required=True, metavar="USER/NAME", help="where it is")
    parser.add_argument(
        "--local-dir",
        type=Path,
        default=Path(),
        metavar="X",
        help="it goes into X/NAME (default: here)",
    )


def pull(repo_id: str, local_dir: Path) -> None:
    """Download a run from the Hugging Face Hub."""
    from rollick.checkpoints.sharing import remove_programs

    hub = _hub_library()
    target = local_dir / repo_id.rpartition("/")[2]
    if any(path.name != ".cache" for path in target.glob("*")):
        raise UsageError(f"{target} is not empty. Choose another --local-dir.")
    try:
        with _talking_to_hub(repo_id):
            hub.snapshot_download(repo_id, local_dir=target)
    finally:  # A download that broke off can be resumed too.
        remove_programs(target)
    print(f"Downloaded {repo_id} to {target}.")


def _hub_library() -> Any:
    # Otherwise it and its uploader report on their use, and on what else is installed.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    return require("huggingface_hub", extra="hub")


@contextmanager
def _talking_to_hub(repo_id: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Those of the Hub, and of whichever HTTP library it uses.
        raise ResultsError(
            f"The Hub did not serve `{repo_id}`: {error}\n"
            "Check the name, and log in with `hf auth login`."
        ) from error
