import sys
from pathlib import Path

import pytest

from rollick.checkpoints.folder import RunFolder
from rollick.config.load import load
from rollick.search.space import Range
from rollick.search.storage import StudyStorage

NAMES = ["{a}", "{", "a#b", "100%", "a%20b", "a b@c", "공", *["a?b=c"] * (sys.platform != "win32")]


@pytest.mark.parametrize("name", NAMES)
def test_a_study_is_kept_in_its_folder_whatever_that_is_called(name):
    folder, space = RunFolder(name, "sweep"), {"hyperparameters.beta": Range(0.1, 0.2)}
    folder.path.mkdir(parents=True)
    storage = StudyStorage(folder, load(), space, final=False)
    (trial := storage.ask()).report(1.0, 1)
    storage.finish(trial, 1.0, 1.0, is_whole=True)
    assert StudyStorage(folder, load(), space, final=False).finished == 1
    assert [path.name for path in Path().iterdir()] == [name]
    assert (folder.path / "study.db").is_file()
