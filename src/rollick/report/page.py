"""Runs, as one page that needs no other file and no network."""

import base64
import html
import itertools
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from plotly import colors, graph_objects, offline

from rollick.adapters.loading import load_game
from rollick.core.errors import RollickError
from rollick.games.catalog import GAMES
from rollick.games.environment import GameEnvironment
from rollick.play.actors import ActorSource, EnvRunner
from rollick.play.watching import frames, write_video
from rollick.report.curves import Curve, StoredRun, flattened

REWARD, LESSON = "Environment/Cumulative Reward", "Environment/Lesson Number/"
_REPLAY_SECONDS = 8
_LAYOUT = {
    "template": "plotly_white",
    "height": 320,
    "margin": {"l": 50, "r": 10, "t": 10, "b": 10},
    "legend": {"orientation": "h", "y": -0.25},
    "showlegend": True,
}
_LESSON_MARK = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line_dash": "dot"}
_LESSON_NOTE = {
    "yref": "paper",
    "y": 0,
    "xanchor": "left",
    "yanchor": "bottom",
    "showarrow": False,
    "textangle": -90,
    "font_size": 10,
}


def render(runs: Sequence[StoredRun]) -> str:
    is_distinct = len({run.path.resolve().name for run in runs}) == len(runs)
    named = {run.path.resolve().name if is_distinct else str(run.path): run for run in runs}
    lines = [
        (name, behavior, x) for name, run in named.items() for behavior, x in run.curves.items()
    ]
    tags = {tag for *_, curves in lines for tag in curves if not tag.startswith(LESSON)}
    headlines = [
        tag
        for tag in (REWARD, "Environment/Group Cumulative Reward", "Self-play/ELO")
        if tag in tags
    ]
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    return pages.get_template("page.html").render(
        plotly=offline.get_plotlyjs(),
        names=list(named),
        outcomes=[(name, run.curves or {"": {}}) for name, run in named.items()],
        reward_tag=REWARD,
        headlines=[
            (f"{tag}, by {x}", _chart(lines, tag, x))
            for tag in headlines
            for x in ("steps", "minutes")
        ],
        others=[(tag, _chart(lines, tag, "steps")) for tag in sorted(tags.difference(headlines))],
        differences=list(_differences(runs)),
        time=_time_chart(named),
        replays=[(name, video) for name, run in named.items() if (video := _replay(run))],
    )


def _chart(lines: list[tuple[str, str, dict[str, Curve]]], tag: str, axis: str) -> str:
    """One statistic of every run, as HTML. Names are escaped, since Plotly reads markup in them."""
    traces, marks, notes = [], [], []
    for (name, behavior, curves), colour in zip(lines, itertools.cycle(colors.qualitative.D3)):
        if curve := curves.get(tag):
            label = html.escape(f"{name}: {behavior}", quote=False)
            traces.append(
                {"x": getattr(curve, axis), "y": curve.values, "name": label, "line_color": colour}
            )
            for text, at in _lesson_changes(curves, axis):
                marks.append(_LESSON_MARK | {"x0": at, "x1": at, "line_color": colour})
                notes.append(_LESSON_NOTE | {"x": at, "text": html.escape(text, quote=False)})
    # The marks go in at once, since Plotly checks all earlier ones again whenever one is added.
    layout = _LAYOUT | {"xaxis_title": axis, "shapes": marks, "annotations": notes}
    return _embedded(graph_objects.Figure(traces, layout))


def _lesson_changes(curves: dict[str, Curve], axis: str) -> Iterator[tuple[str, float]]:
    for tag, curve in curves.items():
        for index in np.flatnonzero(np.diff(curve.values)) + 1 if tag.startswith(LESSON) else ():
            yield (
                f"{tag.removeprefix(LESSON)}: lesson {curve.values[index]:.0f}",
                getattr(curve, axis)[index],
            )


def _time_chart(named: dict[str, StoredRun]) -> str:
    figure = graph_objects.Figure(layout=_LAYOUT | {"yaxis_title": "seconds"})
    for name, run in named.items():
        figure.add_bar(
            x=list(run.seconds), y=list(run.seconds.values()), name=html.escape(name, quote=False)
        )
    return _embedded(figure)


def _embedded(figure: Any) -> str:
    return str(
        figure.to_html(full_html=False, include_plotlyjs=False, config={"displayModeBar": False})
    )


def _differences(runs: Sequence[StoredRun]) -> Iterator[tuple[str, list[str]]]:
    left_out = {"checkpoint_settings": {"run_id"}}
    dumps = [
        flattened(x.settings.model_dump(mode="json", exclude=left_out)) if x.settings else {}
        for x in runs
    ]
    for key in dict.fromkeys(key for dump in dumps for key in dump):
        values = [dump.get(key, "") for dump in dumps]
        if len({dump.get(key) for dump in dumps if dump}) > 1:
            yield key, values


def _replay(run: StoredRun) -> str | None:
    """A base64 video of the model, for built-in games only: a shared run must start no program."""
    if not (run.settings and (name := run.settings.env_settings.env_path) in GAMES):
        return None
    try:
        environment = load_game(str(name), 1, 0)
        assert isinstance(environment, GameEnvironment)
        game, runner = (
            environment.game,
            EnvRunner(environment, [ActorSource(str(run.path))], False, 0),
        )
        with tempfile.TemporaryDirectory() as folder:
            write_video(
                frames(game, runner), video := Path(folder, "a.webp"), game.seconds, _REPLAY_SECONDS
            )
            return base64.b64encode(video.read_bytes()).decode()
    except RollickError:  # The run has no model yet, or this machine lacks an extra.
        return None
