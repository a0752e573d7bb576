"""Writes the pages of the manual that are made from the code: `python docs/generate.py`."""

import argparse
import ast
import inspect
import re
import textwrap
from pathlib import Path

import rollick
from rollick import sdk
from rollick.cli.commands import COMMANDS
from rollick.config import defaults
from rollick.config.flags import FLAGS, spelling
from rollick.config.older import OLD_OPTIONS, OLD_SWITCHES
from rollick.config.reference import manual_page
from rollick.monitor.diagnosis.findings import Finding
from rollick.run.results import Progress, Results

COMMANDS_HEAD = """\
# Commands

`rollick --help` lists the commands, and `rollick COMMAND --help` all the flags of one. This page
leaves out those that are also [settings](configuration.md#env_settings), such as `--env` and
`--run-id`, and those of [older versions of ML-Agents](moving.md#older-formats)."""

API_HEAD = """\
# The Python API

Each function takes the flags of its command, with `_` for `-`, and raises `rollick.RollickError`
where the command prints an error. `import rollick` loads neither PyTorch nor a game.

```python
import rollick

results = rollick.train("Basic", run_id="basic", seed=1, quiet=True)
progress = results.behaviors["Basic"]
print(progress.steps, progress.score, progress.model)
print(rollick.evaluate(results.folder, env="Basic")["Basic"]["score"])
```"""

ELSEWHERE = {"-h", *map(spelling, (*FLAGS, *OLD_OPTIONS, *OLD_SWITCHES))}


def commands_page():
    parts = [COMMANDS_HEAD]
    for task, commands in COMMANDS.items():
        parts.append(f"## {task}")
        for name, command in commands.items():
            example = f"rollick {name} {command.example}".strip()
            parts += [f"### `{name}`", command.run.__doc__, f"```sh\n{example}\n```"]
            command.add_arguments(parser := argparse.ArgumentParser())
            own = [x for x in parser._actions if not ELSEWHERE & set(x.option_strings)]
            if rows := [f"| `{typed(x)}` | {x.help % vars(x)} |" for x in own]:
                parts.append("\n".join(["| Argument | Meaning |", "|---|---|", *rows]))
    return "\n\n".join(parts)


def typed(action):
    value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
    return " ".join([*action.option_strings, value]).strip()


def api_page():
    public = [x for name in rollick.__all__ if callable(x := getattr(rollick, name))]
    sections = {
        "## `rollick`": sorted(public, key=inspect.isclass),
        "## What they return": [Results, Progress, Finding],
        "## `rollick.sdk`\n\n[Write a game in Python](python-games.md) shows these in use.": [
            getattr(sdk, name) for name in sdk.__all__
        ],
    }
    parts = [API_HEAD]
    for title, things in sections.items():
        parts += [title, *(part for thing in things for part in described(thing) if part)]
    return "\n\n".join(parts)


def described(thing):
    """Yield the paragraphs on a function or a class, from its source."""
    node = ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]
    yield f"### `{thing.__name__}`"
    members = [x for x in node.body if isinstance(x, ast.FunctionDef)]
    methods = {x.name: x for x in members if inspect.isclass(thing) and not x.decorator_list}
    if inspect.isfunction(thing) or "__init__" in methods:
        yield f"`{thing.__name__}({parameters(methods.get('__init__', node))})`"
    elif hasattr(thing, "_fields") or hasattr(thing, "__dataclass_fields__"):
        fields = [x for x in node.body if isinstance(x, ast.AnnAssign)]
        words = [x.target.id + (f"={ast.unparse(x.value)}" if x.value else "") for x in fields]
        yield f"`{thing.__name__}({', '.join(words)})`"
    yield as_markdown(ast.get_docstring(node) or "")
    rows = [
        f"| `{name}({parameters(x)})` | {text.splitlines()[0]} |"
        for name, x in methods.items()
        if not name.startswith("_")
        and thing is not rollick.Cluster
        and (text := ast.get_docstring(x))
    ]
    yield "\n".join(["| Method | What it does |", "|---|---|", *rows]) if rows else ""


def parameters(function):
    for node in ast.walk(function.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    text = re.sub("^self(, )?", "", ast.unparse(function.args))
    return re.sub(r"defaults\.(\w+)", lambda found: repr(getattr(defaults, found[1])), text)


def as_markdown(docstring):
    """Turn the sections of a docstring, such as `Args:`, into lists."""
    text = re.sub(r"^(Args|Attributes|Raises|Returns):$", r"\1:\n", docstring, flags=re.MULTILINE)
    text = re.sub(r"^    (\w+):", r"- `\1`:", text, flags=re.MULTILINE)
    return re.sub(r"^ {4,}", "  ", text, flags=re.MULTILINE)


PAGES = {"commands.md": commands_page, "configuration.md": manual_page, "api.md": api_page}

if __name__ == "__main__":
    for name, make in PAGES.items():
        Path(__file__).with_name(name).write_text(make() + "\n", encoding="utf-8", newline="\n")
