"""A YAML file as plain lists and mappings whose keys know their line.

Scalars stay text, and the schema says what each one means. YAML's own guesses would turn
`run_id: 1.10` into 1.1, and leave `5e6` a string.
"""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from rollick.config.problems import Key, Place, Problems
from rollick.core.errors import ConfigError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 30
NULL_TAG, MERGE_TAG = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
BACKSLASH_FIX = "Between double quotes a backslash starts an escape: use single quotes."
SYNTAX_FIXES = {
    "escape": BACKSLASH_FIX,
    "mapping values": "Check this line's indentation, and that the line above has its `: `.",
    "expected ':'": "A setting is written `key: value`, with a space after the colon.",
    "block end": "Check that this line is indented like its neighbours.",
}


class Unreadable(Exception):
    """A fault in a YAML file past which reading cannot go on."""

    def __init__(self, line: int, message: str) -> None:
        self.line, self.message = line, message


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read the configuration {path}: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path} is over {MAX_BYTES:,} bytes, the limit for a configuration.")
    # Bytes of an old code page do no harm in a comment. In a value, they are refused below.
    return data.decode(json.detect_encoding(data), errors="replace")


def parse(text: str, source: str, problems: Problems) -> dict[str, Any]:
    """The top-level mapping of `text`, or an empty one if it cannot be read."""
    try:
        root = _compose(_with_plain_spaces(text, source, problems))
        document = _Converter(source, problems).convert(root, ()) if root else None
        if not isinstance(document, dict | None):
            raise Unreadable(1, "Expected sections such as `behaviors:`. Is this the right file?")
    except Unreadable as fault:
        problems.error(Place(source, fault.line), fault.message)
        return {}
    return document or {}


def _with_plain_spaces(text: str, source: str, problems: Problems) -> str:
    """Report indentation by tabs, and mend it so that the file's other faults are found too."""
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # What a copy from a web page leaves.
    is_json = text.lstrip().startswith("{")  # In which indentation means nothing.
    for number, line in enumerate(text.split("\n"), 1):
        if re.match(r" *\t\s*[^\s#]", line) and not is_json:
            problems.error(Place(source, number), "This line is indented with a tab. Use spaces.")
    indents = re.findall(r"^ +(?=[^\s#])", text, re.MULTILINE)
    return text.expandtabs(min([4, *map(len, indents)]))


def _compose(text: str) -> yaml.Node | None:
    try:
        root: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        problem = str(error.problem)
        # An unfinished construct is only noticed further on, so point at its start.
        unfinished = re.search("expected '[:,]'|end of stream", problem)
        mark = error.context_mark if unfinished else error.problem_mark
        fix = next((fix for sign, fix in SYNTAX_FIXES.items() if sign in problem), "")
        message = f"This is not valid YAML: {problem}. {fix}".rstrip()
        raise Unreadable(mark.line + 1 if mark else 1, message) from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise Unreadable(line, "This is not text. Is this the right file?") from error
    except (ValueError, OverflowError) as error:
        raise Unreadable(1, f"An escape names no character. {BACKSLASH_FIX}") from error
    except RecursionError as error:
        raise Unreadable(1, f"Sections are nested more than {MAX_DEPTH} deep.") from error
    return root


class _Converter:
    """Turns YAML's nodes into a document, within the limits on its size and depth."""

    def __init__(self, source: str, problems: Problems) -> None:
        self._source, self._problems = source, problems
        self._values = 0

    def convert(self, node: yaml.Node, parents: tuple[str, ...], depth: int = 0) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values, or {MAX_DEPTH} levels"
            raise Unreadable(self._place(node).line, f"The file expands to more than {limits}.")
        if node.tag.endswith(".DefaultTrainerDict"):
            # ML-Agents 0.25 saved its behaviors as a Python object, whose items are all its data.
            fields = node.value if isinstance(node, yaml.MappingNode) else []
            items = [value for key, value in fields if key.value == "dictitems"]
            return self.convert(items[0], parents, depth + 1) if items else {}
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, parents, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, parents, depth + 1) for item in node.value]
        return None if node.tag == NULL_TAG else self._text(node)

    def _mapping(self, node: yaml.Node, parents: tuple[str, ...], depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        bases: list[Any] = []
        for key_node, value_node in node.value:
            if key_node.tag == MERGE_TAG:
                base = self.convert(value_node, parents, depth)
                bases += base if isinstance(base, list) else [base]
                continue
            key = Key(self._text(key_node), self._place(key_node), parents)
            if key in own:
                self._problems.warn(key.place, f"`{key}` is given again, and this one wins.")
                del own[key]
            own[key] = self.convert(value_node, (*parents, key), depth)
        for base in bases:
            if not isinstance(base, dict):
                raise Unreadable(self._place(node).line, "`<<` can only merge in a section.")
            own |= {key: value for key, value in base.items() if key not in own}
        return own

    def _text(self, node: yaml.Node) -> str:
        place = self._place(node)
        if not isinstance(node, yaml.ScalarNode):
            raise Unreadable(place.line, "A key must be a plain name.")
        text: str = node.value
        if "\N{REPLACEMENT CHARACTER}" in text:
            self._problems.error(place, "This line is not UTF-8. Save the file as UTF-8.")
        elif node.style == '"' and not text.isprintable():
            self._problems.error(place, f"{text!r} holds a control character. {BACKSLASH_FIX}")
        return text

    def _place(self, node: yaml.Node) -> Place:
        return Place(self._source, node.start_mark.line + 1)
