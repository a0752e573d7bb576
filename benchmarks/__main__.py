"""Lists the benchmarks, each with the question that it answers: `python -m benchmarks`.

A script is a file with a `__main__` block, and its question is the first line of its docstring. The
other files in the folders are parts of `speed.py` and `learning.py`. What is in `support/` is
started by the scripts, and not by hand.
"""

import ast
from pathlib import Path

FOLDER = Path(__file__).resolve().parent


def main():
    for path in [*sorted(FOLDER.glob("[!_]*.py")), *sorted(FOLDER.glob("*/*.py"))]:
        source = path.read_text(encoding="utf-8")
        if path.parent.name == "support" or 'if __name__ == "__main__":' not in source:
            continue
        module = ".".join(path.relative_to(FOLDER.parent).with_suffix("").parts)
        question = ast.get_docstring(ast.parse(source)).splitlines()[0]
        print(f"python -m {module}\n    {question}")


if __name__ == "__main__":
    main()
