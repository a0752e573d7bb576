import pytest
import torch
from arenas import chase, sacrifice
from helpers import quick, run, weights
from probes import HYBRID, Remember
from scripted import Scripted

from rollick.core.errors import TrainingError
from rollick.run.remote.client import learner_processes

MEMORY = {"memory": {"sequence_length": 2, "memory_size": 8}, "normalize": True}
UNEVEN = {"hyperparameters": {"batch_size": 50, "learning_rate": 3e-4}, "max_steps": 300}
"""25 sequences, of which some are padded."""


@pytest.fixture(scope="module")
def pair():
    with learner_processes(2) as client:
        yield client


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (Remember, quick("ppo", UNEVEN, reward_signals={"extrinsic": {}, "curiosity": {}})),
        (Remember, quick("sac", UNEVEN)),
        (sacrifice, quick("ppo", UNEVEN, trainer_type="poca", max_steps=400)),
        (chase, quick("ppo", UNEVEN, max_steps=400)),
    ],
    ids=["ppo", "sac", "poca", "two behaviors"],
)
def test_two_learners_make_the_update_that_one_makes(game, settings, pair, tmp_path):
    def train(run_id, **more):
        environment = Remember.environment(HYBRID) if game is Remember else Scripted(game)
        flags = {"run_id": run_id, "results_dir": tmp_path / "results", "no_overlap": True}
        results = run(environment, settings | {"network_settings": MEMORY}, **flags, **more)
        return next(iter(results.behaviors.values()))

    one, two = train("one"), train("two", learner_client=pair, learners=2)
    assert one.gradient_steps == two.gradient_steps > 10
    assert (one.batch_size, two.batch_size) == (50, 24)
    torch.testing.assert_close(weights("one"), weights("two"), atol=1e-5, rtol=0)


def test_updates_that_overlap_keep_their_order_and_a_lost_learner_ends_the_run(pair, tmp_path):
    flags = {"learner_client": pair, "learners": 2, "results_dir": tmp_path}
    assert run(Scripted(chase), quick(max_steps=2000), **flags).completed
    pair._processes[1].kill()
    with pytest.raises(TrainingError, match="ended with code"):
        run(Scripted(chase), quick(), run_id="again", **flags)
