import tomllib
from pathlib import Path

from helpers import EXAMPLES

from rollick.core.system.plugins import plugins


def install_example_plugins(monkeypatch, request):
    """Install them as pip would, for one test, and with them a writer that fails to load."""
    project = tomllib.loads((EXAMPLES / "plugins/pyproject.toml").read_text())["project"]
    groups = project["entry-points"]
    groups["mlagents.stats_writer"]["lost"] = "lost:writers"
    sections = (
        f"[{name}]\n" + "".join(f"{k} = {x}\n" for k, x in group.items())
        for name, group in groups.items()
    )
    (info := Path("site/examples-1.dist-info")).mkdir(parents=True)
    (info / "METADATA").write_text("Name: examples\nVersion: 1\n")
    (info / "entry_points.txt").write_text("".join(sections))
    monkeypatch.syspath_prepend(info.parent.absolute())
    monkeypatch.syspath_prepend(EXAMPLES / "plugins")
    plugins.cache_clear()
    request.addfinalizer(plugins.cache_clear)
