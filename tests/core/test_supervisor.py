"""The supervisor, around a small environment whose copies fail when told to."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from rollick.core import supervisor
from rollick.core.errors import GameError, SilenceError
from rollick.core.supervisor import Failure, Supervisor


class Flaky:
    def __init__(self):
        self.failed, self.restarted, self.sent = {}, [], []

    def receive(self):
        return {"team": "step"}

    def send(self, actions):
        self.sent.append(actions)

    def failures(self):
        return dict(self.failed)

    def restart(self, copy):
        self.restarted.append(copy)
        del self.failed[copy]


def crash(copy, at, game, environment, monkeypatch):
    monkeypatch.setattr(supervisor, "time", SimpleNamespace(monotonic=lambda: at))
    game.failed[copy] = Failure(f"Copy {copy} crashed", may_restart=True)
    return environment.receive()


def test_a_failed_copy_is_restarted_while_the_others_play_on(monkeypatch, caplog):
    environment = Supervisor(game := Flaky(), lifetime=1, per_period=1, period_seconds=60)
    for copy in (3, 0):
        assert crash(copy, 0, game, environment, monkeypatch) == {"team": "step"}
    environment.send("actions")
    assert (game.restarted, game.sent) == ([3, 0], ["actions"])
    assert caplog.messages == [f"Copy {copy} crashed. Restarting it." for copy in (3, 0)]


@pytest.mark.parametrize(
    ("lifetime", "per_period", "times"),
    [
        (0, -1, [0]),
        (2, -1, [0, 1, 1000]),
        (-1, 1, [0, 60, 120, 179]),
        (-1, 2, [0, 50, 70, 100]),
    ],
)
def test_only_the_last_crash_passes_a_limit(lifetime, per_period, times, monkeypatch):
    environment = Supervisor(game := Flaky(), lifetime, per_period, period_seconds=60)
    for at in times[:-1]:
        crash(0, at, game, environment, monkeypatch)
    with pytest.raises(GameError, match=r"^Copy 0 crashed, and --max.* allow no more restarts\.$"):
        crash(0, times[-1], game, environment, monkeypatch)
    assert len(game.restarted) == len(times) - 1


def test_a_failure_that_no_restart_mends_is_raised_with_the_end_of_its_log():
    Path("log").write_text("".join(f"{number}\n" for number in range(100)))
    environment = Supervisor(game := Flaky(), -1, -1, 60)
    game.failed[0] = Failure("It hung", "Press Play.", Path("log"), SilenceError)
    with pytest.raises(SilenceError) as raised:
        environment.receive()
    lines = ["It hung. Press Play.", "The end of log:", *map(str, range(70, 100))]
    assert (str(raised.value).splitlines(), game.restarted) == (lines, [])
