"""Files that another program has open. Outside Windows, `locked` imitates its rules."""

import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from platforms import locked

from rollick.checkpoints import files
from rollick.core.errors import ResultsError
from rollick.core.system.names import newest, versions


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(files, "_BRIEF_SECONDS", 0)
    monkeypatch.setattr(files, "_PATIENT_SECONDS", 0)
    yield
    files.settle()


@pytest.fixture
def path():
    files.write(path := Path("a.pt"), b"old")
    return path


def contents(folder=Path()):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def append(path, data):
    with files.appending(path) as file:
        file.write(data)


def test_a_locked_file_is_brought_up_to_date_by_a_later_write(path, caplog):
    with locked(path):
        files.write(path, b"first")
        files.write(path, b"second")
        assert contents() == {"a.pt": b"old", "a.newer-2.pt": b"second"}
    files.write(Path("b.pt"), b"other")
    assert contents() == {"a.pt": b"second", "b.pt": b"other"}
    (said,) = caplog.messages
    assert "a.pt is in use by another program" in said


def test_a_file_that_stays_locked_is_named_and_found_by_the_next_run(path, caplog):
    with locked(path):
        files.write(path, b"new")
        files.settle()
    assert caplog.messages[-1].endswith(f"Its newest version is {Path('a.newer-1.pt').absolute()}")
    assert [x.read_bytes() for x in versions(path)] == [b"new", b"old"]
    files.write(path, b"newest")
    assert contents() == {"a.pt": b"newest"}


def test_a_new_file_that_is_opened_before_it_has_its_name_is_not_lost(path):
    with ExitStack() as scanner:
        with files.replacing(path) as file:
            file.write(b"new")
            scanner.enter_context(locked(Path(file.name)))
        assert path.read_bytes() == b"new"
    files.settle()
    assert contents() == {"a.pt": b"new"}


def test_an_unreadable_file_is_backed_up_before_it_is_replaced(path):
    with locked(path, exclusively=True):
        assert files.back_up(path) == Path("a.backup-1.pt")
        files.write(path, b"new")
    files.settle()
    assert contents() == {"a.pt": b"new", "a.backup-1.pt": b"old"}


def test_what_could_never_be_appended_goes_into_another_file(path):
    with locked(path, exclusively=True):
        append(path, b"1")
        append(path, b"2")
        files.settle()
    assert contents() == {"a.pt": b"old", "a.more-1.pt": b"12"}


def test_only_the_first_write_waits_and_reading_waits_for_the_lock_to_end(path, monkeypatch):
    monkeypatch.setattr(files, "_BRIEF_SECONDS", 60)
    monkeypatch.setattr(files, "_PATIENT_SECONDS", 60)
    scanner, pauses = ExitStack(), []
    monkeypatch.setattr(time, "sleep", lambda seconds: (pauses.append(seconds), scanner.close()))
    scanner.enter_context(locked(path))
    files.write(path, b"new")
    scanner.enter_context(locked(path, exclusively=True))
    with files.reading(path) as file:
        assert (file.read(), len(pauses)) == (b"new", 2)
    with locked(path):
        with monkeypatch.context() as patch:
            patch.setattr(files, "_BRIEF_SECONDS", 0)
            files.write(path, b"postponed")
        files.write(path, b"likewise")
    assert len(pauses) == 2


def test_a_folder_in_the_way_is_an_error_and_leaves_nothing():
    Path("a.pt").mkdir()
    with pytest.raises(ResultsError, match=r"Cannot write a\.pt"):
        files.write(Path("a.pt"), b"new")
    assert list(Path().iterdir()) == [Path("a.pt")]


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(["write", "append", "remove"]), st.integers(0, 7))))
def test_whichever_versions_are_locked_the_changes_take_effect_in_order(steps):
    path, expected = Path(mkdtemp(dir="."), "a.pt"), None
    for number, (action, lock_bits) in enumerate(steps):
        data = b"%d," % number
        with ExitStack() as locks:
            for index, version in enumerate(versions(path)):
                if lock_bits >> index & 1:
                    locks.enter_context(locked(version, exclusively=True))
            if action == "write":
                files.write(path, expected := data)
            elif action == "append":
                append(path, data)
                expected = (expected or b"") + data
            else:
                files.remove(path)
                expected = None
        if action == "write":
            assert newest(path).read_bytes() == data
    files.settle()
    assert contents(path.parent) == ({"a.pt": expected} if expected else {})
