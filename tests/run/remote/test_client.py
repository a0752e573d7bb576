import psutil
import pytest
import torch
from helpers import quick, run, weights
from probes import HYBRID, Echo, Remember

from rollick.run.collect.local import LocalCollector
from rollick.run.remote.client import learner_processes


@pytest.fixture
def client():
    before = psutil.Process().children()
    with learner_processes() as opened:
        yield opened
    assert set(psutil.Process().children()) <= set(before)


@pytest.mark.parametrize("trainer", ["ppo", "sac"])
def test_a_process_gives_the_weights_that_taking_turns_gives(trainer, client):
    settings = quick(
        trainer,
        network_settings={"memory": {"sequence_length": 2}, "normalize": True},
        max_steps=1500,
    )
    run(Remember.environment(HYBRID), settings, run_id="here")
    run(Remember.environment(HYBRID), settings, run_id="there", learner_client=client)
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
