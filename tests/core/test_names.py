from pathlib import Path

from helpers import quick, run
from hypothesis import given
from hypothesis import strategies as st
from probes import Echo

from rollick.core.system.names import file_name
from rollick.evaluation.play.players import PlayerName

LONGEST_ENDING = "-123456789.backup-1.onnx.partial"


@given(st.text(min_size=1, max_size=5), st.integers(1, 300))
def test_any_name_fits_a_file_system_and_differs_from_its_neighbours(part, repeats):
    names = {file_name(part * repeats + last) for last in ("", "a", "b")}
    assert len(names) == 3
    assert max(len((name + LONGEST_ENDING).encode()) for name in names) <= 255


def test_a_name_that_fits_is_unchanged():
    assert [file_name(x) for x in ("a" * 223, "中" * 74)] == ["a" * 223, "中" * 74]


def test_a_run_that_already_has_a_long_name_keeps_it(monkeypatch):
    monkeypatch.setattr(
        "rollick.core.system.names._MAX_BYTES", 60
    )  # Windows limits whole paths too.
    name = "a" * 61
    assert file_name(name, Path()) == file_name(name) != name
    Path(name).mkdir()
    Path(f"{name}.onnx").touch()
    assert file_name(name, Path()) == name
    assert PlayerName(".").is_meant_for(name)


def test_a_behavior_with_a_long_name_trains_and_resumes():
    name = "中" * 90
    game = type("Named", (Echo,), {"name": name})
    for steps, resume in ((320, False), (640, True)):
        results = run(game.environment(), quick(max_steps=steps), resume=resume)
    assert results.behaviors[name].steps == 640
    assert PlayerName("results/ppo").file_for(name).samefile(results.behaviors[name].model)
