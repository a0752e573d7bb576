import re
import subprocess
import sys

from helpers import EXAMPLES

REPOSITORY = EXAMPLES.parent


def test_the_list_names_every_script_with_its_question():
    line = [sys.executable, "-m", "benchmarks"]
    said = subprocess.check_output(line, cwd=REPOSITORY, text=True)
    questions = dict(re.findall(r"python -m (\S+)\n +(.+)", said))
    assert all(question.endswith("?") for question in questions.values())

    listed = {REPOSITORY / f"{module.replace('.', '/')}.py" for module in questions}
    sources = "".join(path.read_text(encoding="utf-8") for path in listed)
    imports = " ".join(re.findall(r"^from benchmarks.+", sources, re.MULTILINE))
    for path in REPOSITORY.glob("benchmarks/**/[!_]*.py"):
        is_a_part = path.stem in re.findall(r"\w+", imports) or path.parent.name == "support"
        assert path in listed or is_a_part, path
        if path.parent.name != "support":
            assert (path in listed) == ("__main__" in path.read_text(encoding="utf-8")), path
