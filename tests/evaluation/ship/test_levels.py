from pathlib import Path

import pytest
from helpers import quick, run
from hypothesis import given
from hypothesis import strategies as st
from probes import CONTINUOUS, DISCRETE, Echo

import rollick
from rollick.cli.main import main
from rollick.core.errors import ModelError, UsageError
from rollick.evaluation.levels import read_levels


@pytest.mark.parametrize(
    ("name", "actions", "interval"), [("Say", DISCRETE, 320), ("Steer", CONTINUOUS, 10**6)]
)
def test_levels_land_near_their_shares(name, actions, interval, game):
    settings = quick(max_steps=2240, checkpoint_interval=interval, keep_checkpoints=0)
    run(Echo.environment(actions), settings)
    flags = game(name) | {"num_areas": 512}
    written = rollick.export("results/ppo", levels="easy=0.3,medium=0.65", **flags)
    assert [x["path"].name for x in written] == ["Probe.easy.onnx", "Probe.medium.onnx"]
    assert all(("Probe-" in x["origin"]) == (interval == 320) for x in written)

    def score(model):
        return rollick.evaluate(model, episodes=3000, **flags | {"seed": 2})["Probe"]["mean_return"]

    low, high = score("random"), score("results/ppo")
    shares = [(score(x["path"]) - low) / (high - low) for x in written]
    assert shares == pytest.approx([0.3, 0.65], abs=0.1)


def test_a_model_that_is_no_better_than_chance_has_no_levels(game):
    run(Echo.environment(), quick(max_steps=1))
    with pytest.raises(ModelError, match="no levels between them"):
        rollick.export("results/ppo", levels={"easy": 0.3}, episodes=200, **game("Say"))
    assert main(["export", "results/ppo", "--levels", "easy=0.3"]) == 2
    assert not list(Path("results/ppo").glob("*easy*"))


@pytest.mark.parametrize(
    "text", ["", "easy", "easy=30", "../a=0.3", "best=0.5", "a=0,3", "a=0,A=1"]
)
def test_what_is_no_level_is_refused(text):
    with pytest.raises(UsageError):
        read_levels(text)


@given(
    st.dictionaries(
        st.sampled_from(["easy", "very-easy", "2", "łatwy"]), st.floats(0, 1), min_size=1
    ),
    st.sampled_from([",", ", ", " "]),
)
def test_levels_are_read_as_they_were_typed(levels, separator):
    assert read_levels(separator.join(f"{name}={x}" for name, x in levels.items())) == levels
