"""Watching a game that can draw itself, in a window or in a file, and playing it by keyboard."""

import itertools
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from rollick.core.actor import Actor
from rollick.core.environment import Environment
from rollick.core.errors import GameError, UsageError
from rollick.core.reports.records import records_of
from rollick.core.steps import Actions, Decisions, Step, Team
from rollick.core.system.extras import require
from rollick.evaluation.play.match import Lineup, MatchRunner, Specs
from rollick.evaluation.play.players import Roster
from rollick.games.environment import GameEnvironment
from rollick.games.game import Game
from rollick.sdk.environment import AcademyEnvironment
from rollick.sdk.sensors import as_image
from rollick.unity.demo_writer import DemoWriter

_ANIMATIONS = (".gif", ".png", ".webp")
_ARROWS = {"up": "w", "down": "s", "left": "a", "right": "d"}
_TICK_SECONDS, _LEAST_TICKS = 0.02, 2
"""A tick is shown for as long as Unity's fixed step lasts, at up to 25 pictures a second."""


class Screen(NamedTuple):
    """Draws a game's first area as it is now. About `seconds` of the game pass between steps."""

    draw: Callable[[], Image]
    seconds: float


def screen_of(environment: Environment) -> Screen | None:
    """Give the way in which a game draws itself, if it has one."""
    if isinstance(environment, GameEnvironment) and type(environment.game).draw is not Game.draw:
        return Screen(partial(environment.game.draw, 0), environment.game.seconds)
    if isinstance(environment, AcademyEnvironment) and (first := environment.drawing_agent):
        return Screen(
            lambda: as_image((environment.drawing_agent or first).draw()),
            _TICK_SECONDS * max(first.decision_period, _LEAST_TICKS),
        )
    return None


def frames(screen: Screen, runner: MatchRunner, lineup: Lineup) -> Iterator[Image]:
    return (screen.draw() for _ in runner.steps(lineup))


def write_video(pictures: Iterable[Image], path: Path, seconds_each: float, seconds: float) -> None:
    first, *others = itertools.islice(pictures, max(1, round(seconds / seconds_each)))
    try:
        if path.suffix.lower() in _ANIMATIONS:
            first.save(
                path, save_all=True, append_images=others, duration=1000 * seconds_each, loop=0
            )
        else:
            video = require("imageio_ffmpeg", extra="video")
            writer = video.write_frames(path, first.size, fps=1 / seconds_each, macro_block_size=2)
            for frame in (None, *(picture.tobytes() for picture in (first, *others))):
                writer.send(frame)
            writer.close()
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror or error}.") from error


class Window:
    """Shows frames and reads the keyboard, until it is closed or Escape is pressed."""

    def __init__(self, title: str) -> None:
        try:
            import tkinter

            self._root = tkinter.Tk()
        except Exception as error:  # `TclError` cannot be named if tkinter is missing.
            raise GameError(
                f"Cannot open a window: {error}. `rollick watch` has --out FILE."
            ) from error
        self.pressed: set[str] = set()
        self._tapped: set[str] = set()
        self._is_open = True
        self._label = tkinter.Label(self._root)
        self._label.pack()
        self._root.title(title)
        self._root.protocol("WM_DELETE_WINDOW", lambda: self._press("escape"))
        self._root.bind("<KeyPress>", lambda event: self._press(event.keysym))
        self._root.bind("<KeyRelease>", lambda event: self.pressed.discard(_key(event.keysym)))

    def keys(self) -> set[str]:
        """The keys that are down now, or were pressed since the last call."""
        tapped, self._tapped = self._tapped, set()
        return tapped | self.pressed

    def show(self, pictures: Iterable[Image], seconds_each: float) -> None:
        from PIL import ImageTk

        due = time.monotonic()
        with suppress(KeyboardInterrupt):
            for picture in pictures:
                self._label["image"] = self._shown = ImageTk.PhotoImage(picture)
                self._root.update()
                due = max(due + seconds_each, time.monotonic())
                while self._is_open and time.monotonic() < due:
                    time.sleep(0.005)
                    self._root.update()
                if not self._is_open:
                    break
        self._root.destroy()

    def _press(self, symbol: str) -> None:
        self._is_open &= _key(symbol) != "escape"
        self.pressed.add(_key(symbol))
        self._tapped.add(_key(symbol))


def _key(symbol: str) -> str:
    return _ARROWS.get(symbol.lower(), symbol.lower())


class KeyboardPlayer:
    """Plays the first agent from the keyboard, and can record that as a demonstration."""

    def __init__(
        self, game: Game, keys: Callable[[], Collection[str]], record: Path | None
    ) -> None:
        self._game, self._keys, self._path = game, keys, record
        self._action = Actions.zeros(1, game.actions)
        self._writer: DemoWriter | None = None

    def join(self, runner: MatchRunner, roster: Roster) -> Iterator[Image]:
        """Take over the first agent from the roster's players, and yield the game's frames."""

        def lineup(team: Team, specs: Specs) -> Actor:
            return self._with_keyboard(runner.actor(roster(team, specs), team))

        for steps in runner.steps(lineup):
            if self._path:
                for team, step in steps.items():
                    self._write(self._path, team, step)
            yield self._game.draw(0)

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def _with_keyboard(self, others: Actor) -> Actor:
        def actor(decisions: Decisions) -> Actions:
            actions = others(decisions)
            if decisions.agents[0] == 0:
                self._action = self._pressed()
                actions.continuous[:1], actions.discrete[:1] = self._action
            return actions

        return actor

    def _pressed(self) -> Actions:
        spec, keys = self._game.actions, self._keys()
        values = np.zeros((1, spec.continuous + len(spec.branches)))
        for key, (column, value) in self._game.keys.items():
            if key in keys:
                values[0, column] = value
        continuous, discrete = np.hsplit(values, [spec.continuous])
        return Actions(continuous.astype(np.float32), discrete.astype(np.int64))

    def _write(self, path: Path, team: Team, step: Step) -> None:
        for record in records_of(step):
            if record.id == 0:
                name = team.behavior
                self._writer = self._writer or DemoWriter(path.open("xb"), name, name, step.spec)
                self._writer.write(record, *(column[0] for column in self._action))
