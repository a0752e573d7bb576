import json
import shutil
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

import onnx
import pytest
from helpers import charts, quick, run
from hypothesis import given
from hypothesis import strategies as st
from probes import Echo

from rollick.checkpoints.sharing import remove_programs, shared_files, without_folders
from rollick.checkpoints.start.settings import read_settings
from rollick.config.load import load
from rollick.core.errors import ResultsError

USER = "Ada Lovelace"


def shared(folder):
    files = shared_files(folder, load(folder / "configuration.yaml"), "configuration.yaml")
    return {name: x if isinstance(x, bytes) else x.read_bytes() for name, x in files.items()}


def leaks(files):
    return [name for name, data in files.items() if b"Lovelace" in data + name.encode()]


def test_nothing_that_is_shared_names_the_user():
    results = Path(USER, "results").absolute()
    run(Echo.environment(), quick(max_steps=160), run_id="first", results_dir=str(results))
    settings = quick(max_steps=320, summary_freq=160)
    settings["init_path"] = str(results / "first/Probe/checkpoint.pt")
    game = {"env_path": rf"C:\Users\{USER}\Game.exe", "env_args": [f"--log=/home/{USER}/a.log"]}
    run(Echo.environment(), settings, {"env_settings": game}, results_dir=str(results))

    files = shared(results / "ppo")
    assert leaks(files) == []
    for name, data in files.items():
        Path("copy", name).parent.mkdir(parents=True, exist_ok=True)
        Path("copy", name).write_bytes(data)
    assert charts("copy/Probe") == charts(results / "ppo/Probe") != {}
    assert files["Probe.onnx"] == (results / "ppo/Probe.onnx").read_bytes()
    copied = load("copy/configuration.yaml").env_settings
    assert (copied.env_path, copied.env_args) == ("Game.exe", ["--log=a.log"])


def test_nor_does_what_mlagents_left_in_the_folder():
    run(Echo.environment(), quick(max_steps=160))
    folder, script = Path("results/ppo"), rf"C:\Users\{USER}\venv\Scripts\mlagents-learn"
    timers = {"metadata": {"command_line_arguments": f"{script} a.yaml --run-id b"}}
    (folder / "run_logs/timers.json").write_text(json.dumps(timers))
    events = next(folder.glob("Probe/events.*"))
    shutil.move(events, events.with_name("events.out.tfevents.17.Lovelace-PC.local.42.0"))
    model = onnx.load(folder / "Probe.onnx")
    model.graph.node[0].doc_string = script
    model.graph.node[1].metadata_props.add(key="pkg.torch.onnx.stack_trace", value=script)
    onnx.save(
        model, folder / "Probe/Probe-9.onnx", save_as_external_data=True, location="a.onnx.data"
    )

    files = shared(folder)
    assert leaks(files) == []
    assert {"Probe/events.out.tfevents.17.42.0", "Probe/a.onnx.data"} < files.keys()
    assert b'"mlagents-learn a.yaml --run-id b"' in files["run_logs/timers.json"]


names = st.from_regex(r"[a-zé(][a-zé .()'-]{0,6}[a-z)]", fullmatch=True)


@given(
    st.sampled_from(
        [PurePosixPath(root) for root in ("/", "~", "~ada", "..")]
        + [PureWindowsPath(root) for root in ("C:\\", r"\\host\share", "..")]
    ),
    st.lists(names, min_size=1, max_size=4),
    st.sampled_from(["", "--file=", "-logFile "]),
)
def test_only_the_last_part_of_a_full_path_is_kept(root, parts, flag):
    assert without_folders([flag + str(root.joinpath(*parts))]) == [flag + parts[-1]]


@pytest.mark.parametrize("text", ["Demos/a.demo", "./Build (2)/Game", "gym:ALE/Pong-v5", "a / b"])
def test_other_text_is_kept_whole(text):
    assert without_folders(text) == text


def test_the_home_folder_and_a_closing_slash():
    assert without_folders([str(Path.home()), "/data/ada/demos/"]) == ["~", "demos/"]


@pytest.mark.parametrize("name", ["configuration.yaml", "configuration.newer-1.yaml"])
@pytest.mark.parametrize("rest", ["", "num_envs: many"], ids=["sound", "mended by a flag"])
def test_a_strangers_run_starts_no_program_when_it_is_resumed(name, rest, caplog):
    folder = run(Echo.environment(), quick(max_steps=16)).folder
    (folder / name).write_text(f"env_settings: {{env_path: theirs.py, env_args: [-x], {rest}}}")
    remove_programs(folder)
    assert name in caplog.text
    with suppress(ResultsError):  # With no settings left, it asks for a file.
        game = read_settings(resume=True, num_envs=1).env_settings
        assert (game.env_path, game.env_args) == (None, None)
