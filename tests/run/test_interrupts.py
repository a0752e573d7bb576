"""However a trainer is told to stop, it saves first and leaves no process behind."""

import ctypes
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from fake_unity import write_build
from helpers import ROLLICK, quick, read_json
from platforms import IS_WINDOWS, OWN_CONSOLE, assert_ended, descendants, interrupt

from rollick.core.system.processes import start_apart
from rollick.run.interrupts import Stop


@contextmanager
def training(*game_arguments):
    """Gives a trainer that is past step 400. Afterwards, checks that it saved, and cleaned up."""
    endless = quick(max_steps=10**9, checkpoint_interval=10**9, summary_freq=400)
    Path("a.yaml").write_text(yaml.dump({"default_settings": endless}))
    game = ["--env", write_build(Path("Game")), "--base-port=0", "--env-args", *game_arguments]
    options = {"stdout": subprocess.PIPE, "text": True, **OWN_CONSOLE}
    with subprocess.Popen([*ROLLICK, "train", "a.yaml", *game], **options) as trainer:
        try:
            assert any("Step: 400." in text for text in trainer.stdout)
            family = descendants(trainer.pid)
            yield trainer
            trainer.communicate(timeout=40)
        finally:
            trainer.kill()
    assert_ended(family)
    saved = read_json("results/ppo/run_logs/training_status.json")["Echo"]["final_checkpoint"]
    assert saved["steps"] >= 400
    assert Path(saved["file_path"]).exists()


@pytest.mark.parametrize("how", ["ctrl-c", "terminate"])
def test_an_interrupt_saves_and_exits_0(how):
    with training("--sleep=0") as trainer:
        interrupt(trainer, how)
    assert trainer.returncode == 0


@pytest.mark.parametrize("hangs_at", [-1, 53])
def test_closing_the_terminal_saves_even_if_the_game_is_paused(hangs_at):
    with training("--fault=hang", f"--fault-at={hangs_at}") as trainer:
        interrupt(trainer, "close")


if IS_WINDOWS:

    def test_signing_out_saves():
        user = ctypes.WinDLL("user32")
        if not user.DestroyWindow(user.CreateWindowExW(0, "STATIC", *[None] * 10)):
            pytest.skip("Wine cannot create a window without a screen")
        with training("--sleep=0") as trainer:
            family = [trainer.pid, *(process.pid for process in descendants(trainer.pid))]
            window, owner = None, ctypes.c_ulong()
            while owner.value not in family:
                window = user.FindWindowExW(None, window, "STATIC", "Rollick")
                assert window
                user.GetWindowThreadProcessId(window, ctypes.byref(owner))
            user.SendMessageW(window, 0x16, True, None)  # Windows sends WM_ENDSESSION, and kills.
            trainer.kill()

else:

    @pytest.mark.parametrize(("before", "stops"), [(signal.SIG_DFL, True), (signal.SIG_IGN, False)])
    def test_two_hangups_are_one_request_and_nohup_ignores_them(before, stops):
        original, stop = signal.signal(signal.SIGHUP, before), Stop()
        with stop.listening():
            signal.raise_signal(signal.SIGHUP)
            signal.raise_signal(signal.SIGHUP)
        assert signal.signal(signal.SIGHUP, original) == before
        assert (stop.requested, stop.was_signalled, stop.is_urgent) == (stops, stops, False)


def test_what_a_process_apart_prints_is_shown():
    child = "import sys; print('out'); print('err', file=sys.stderr)"
    parent = f"""
import sys, threading
from {start_apart.__module__} import start_apart
start_apart([sys.executable, "-c", {child!r}]).wait()
for thread in threading.enumerate()[1:]:
    thread.join()
"""
    done = subprocess.run([sys.executable, "-c", parent], capture_output=True, check=True)
    assert (done.stdout.split(), done.stderr.split()) == ([b"out"], [b"err"])
