import pytest
import torch
from helpers import quick, run, weights
from probes import Endure

from rollick.run.behavior import BehaviorTrainer


@pytest.mark.parametrize(
    "trainer",
    [quick("ppo"), quick("ppo", trainer_type="poca"), quick("sac")],
    ids=["ppo", "poca", "sac"],
)
def test_values_are_in_the_games_units_and_asking_changes_nothing(trainer, monkeypatch):
    signals = {"extrinsic": {"gamma": 0.5, "strength": 2}}
    settings = trainer | {"reward_signals": signals, "max_steps": 2500}
    run(Endure.environment(mortal=False), settings, run_id="plain")
    answers, collect = [], BehaviorTrainer.collect

    def collect_and_ask(self, least_steps=1):
        take = self._run.collector.take_batch

        def take_and_ask(name):
            answers.append(self.predict_returns(batch := take(name)).result())
            return batch

        with monkeypatch.context() as patch:
            patch.setattr(self._run.collector, "take_batch", take_and_ask)
            collect(self, least_steps)

    monkeypatch.setattr(BehaviorTrainer, "collect", collect_and_ask)
    run(Endure.environment(mortal=False), settings, run_id="asked")
    assert answers[-1] == pytest.approx(2, abs=0.3)
    torch.testing.assert_close(weights("asked"), weights("plain"), rtol=0, atol=0)
