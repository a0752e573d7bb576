from contextlib import closing

import chores
import psutil
import pytest
import torch
from helpers import quick, run, weights
from probes import HYBRID, Echo, Remember

from rollick.core.errors import TrainingError
from rollick.run.collect.collector import LocalCollector
from rollick.run.workshop import ProcessWorkshop


@pytest.fixture
def workshop():
    with closing(ProcessWorkshop()) as opened:
        yield opened
    assert not psutil.Process().children()


@pytest.mark.parametrize("trainer", ["ppo", "sac"])
def test_a_process_gives_the_weights_that_taking_turns_gives(trainer, workshop):
    settings = quick(
        trainer,
        network_settings={"memory": {"sequence_length": 2}, "normalize": True},
        max_steps=1500,
    )
    run(Remember.environment(HYBRID), settings, run_id="here")
    run(Remember.environment(HYBRID), settings, run_id="there", workshop=workshop)
    torch.testing.assert_close(weights("here"), weights("there"), atol=0, rtol=0)


@pytest.mark.parametrize(("no_overlap", "arrivals"), [(False, [416, 448, 496, 528]), (True, [288])])
def test_an_updates_weights_reach_the_game_in_stages(no_overlap, arrivals, monkeypatch):
    # It learns from 272 steps, once 288 have been decided. 16 are decided at a time.
    seen, set_weights = {}, LocalCollector.set_weights

    def spy(collector, name, given):
        seen.setdefault(given["discrete.logits.bias"].tobytes(), collector.decisions[name])
        set_weights(collector, name, given)

    monkeypatch.setattr(LocalCollector, "set_weights", spy)
    run(Echo.environment(), quick(max_steps=540), no_overlap=no_overlap)
    assert list(seen.values()) == [0, *arrivals]


def test_a_failure_comes_with_its_traceback_and_warnings_come_through(workshop, caplog):
    workshop.submit(chores.chatter).wait()
    assert caplog.messages == ["take care"]
    with pytest.raises(ZeroDivisionError) as failure:
        workshop.submit(chores.divide, 0).wait()
    assert "in divide" in failure.value.__notes__[0]
    with pytest.raises(TrainingError, match="ended with code 7"):
        workshop.submit(chores.vanish).wait()
