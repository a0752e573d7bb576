from collections import Counter
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from arenas import dictation, success_rate
from helpers import charts, episodes, quick, read_json, run
from known_games import Lottery
from scripted import Scripted

from rollick.config.load import load
from rollick.core.episodes.table import EpisodeTable
from rollick.games.environment import GameEnvironment
from rollick.run.episodes import EpisodeLog
from rollick.run.events import BatchCollected, EventBus, RunStarted
from rollick.run.subscribers.curriculum import Curriculum


def curriculum(values, **criteria):
    lessons = [{"name": f"{x} digits", "value": x} for x in values]
    for lesson in lessons[:-1]:
        lesson["completion_criteria"] = {"behavior": "Pupil"} | criteria
    return {"environment_parameters": {"digits": {"curriculum": lessons}}}


def test_a_task_is_learnt_with_its_curriculum_and_not_without(caplog):
    caplog.set_level("INFO")
    settings = quick(summary_freq=1000)
    run(
        Scripted(dictation),
        settings,
        curriculum([1, 2, 4, 12], threshold=0.6, min_lesson_length=50),
    )
    run(Scripted(dictation), settings, run_id="without")
    assert success_rate(dictation, "results/ppo/Pupil.onnx") > 0.8
    assert success_rate(dictation, "results/without/Pupil.onnx") == 0
    assert (
        "`digits` moves on to lesson 3, `12 digits` (12), since the reward of `Pupil` is 0."
        in caplog.text
    )
    assert charts("results/ppo/Pupil")["Environment/Lesson Number/digits"][6000] == 3


@pytest.mark.parametrize("require_reset", [False, True])
def test_a_resumed_run_has_its_lesson_or_the_last_that_is_left(require_reset):
    def digits_sent(values, **flags):
        environment = Scripted(dictation)
        criteria = {"measure": "progress", "threshold": 0.3, "require_reset": require_reset}
        run(environment, quick(max_steps=900), curriculum(values, **criteria), **flags)
        assert environment.resets == (len(environment.sent_parameters) if require_reset else 1)
        return [parameters["digits"].arguments[0] for parameters in environment.sent_parameters]

    assert digits_sent([1, 2, 3]) == [1, 2, 3]
    assert read_json("results/ppo/run_logs/training_status.json")["digits"] == {"lesson_num": 2}
    assert digits_sent([1, 2, 3], resume=True) == [3]
    assert digits_sent([1, 2], resume=True) == [2]
    assert digits_sent([1, 2, 3], run_id="b", initialize_from="ppo", lesson=1) == [2, 3]


def passes(batches, standing=(0, None), **criteria):
    """Whether the first lesson has been passed after each batch of (own, group) returns."""
    progress, rating = standing
    pupil = Mock(step=100 * progress, progress=Mock(elo=rating), settings=Mock(max_steps=100))
    pupil.episodes = EpisodeLog()
    parts = {"events": EventBus([Curriculum]), "collector": Mock(decisions=Counter())}
    settings = load(curriculum([1, 2], **criteria))
    lessons = Curriculum(SimpleNamespace(settings=settings, behaviors={"Pupil": pupil}, **parts))
    parts["events"].publish(RunStarted())
    found = []
    for time, batch in enumerate(batches):
        own, group = np.reshape(batch, (-1, 2)).T
        ended = episodes(own, group_returns=group, began=time, ended=time)
        pupil.episodes.add(ended, EpisodeTable(), time)
        parts["events"].publish(BatchCollected("Pupil", Mock(), Mock()))
        found.append(lessons.state_dict()["numbers"]["digits"])
    return found


def test_the_mean_is_over_the_latest_episodes_once_there_are_enough():
    batches = [[(9, 0)], [(0, 0), (0, 0), (0, 0)], [(2, 0)], [(2, 0)]]
    assert passes(batches, threshold=1, min_lesson_length=3, signal_smoothing=False) == [0, 0, 0, 1]


def test_smoothing_starts_from_the_first_mean():
    assert passes([[(-1.2, 0)], [(-0.95, 0)], [(-0.95, 0)]], threshold=-1) == [0, 0, 1]


def test_the_other_measures():
    assert passes([[(5, 0)], [(0, 5)]], measure="group_reward", threshold=1) == [0, 1]
    for elo, passed in {1299: 0, 1301: 1, None: 0}.items():
        assert passes([[]], (0, elo), measure="elo", threshold=1300) == [passed]
    assert passes(
        [[], [(0, 0)]], (0.6, None), measure="progress", threshold=0.5, min_lesson_length=1
    ) == [0, 1]


def test_criteria_that_name_an_unknown_behavior_are_doubted(caplog):
    sections = curriculum([1, 2], behavior="Pupl")
    load(sections | {"behaviors": {"Pupil": {}}})
    assert "name the behavior `Pupl`, and `behaviors` has only `Pupil`" in caplog.text
    run(Scripted(dictation), quick(max_steps=100), sections)
    assert "name the behavior `Pupl`, but the game has shown only `Pupil`" in caplog.text


@pytest.mark.parametrize("trap", [{"loss_length": 40}, {"glitch": 60}])
def test_neither_lucky_short_episodes_nor_a_glitch_pass_a_lesson(trap):
    sections = curriculum([1, 2], behavior="Known", threshold=0.7, min_lesson_length=100)
    sections["environment_parameters"] |= {"p": 0.3} | trap
    run(
        GameEnvironment(Lottery(512, 0)),
        quick(max_steps=50_000, hyperparameters={"buffer_size": 60_000}),
        sections,
    )
    assert read_json("results/ppo/run_logs/training_status.json")["digits"] == {"lesson_num": 0}
