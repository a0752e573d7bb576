"""The example plugins, installed as pip would install them."""

from pathlib import Path

import pytest
from helpers import quick
from plugin_examples import install_example_plugins

import rollick
from rollick.core.errors import ConfigError


@pytest.fixture(autouse=True)
def installed(monkeypatch, request):
    install_example_plugins(monkeypatch, request)


def test_all_four_kinds_in_one_run(capsys):
    network = {"vis_encode_type": "pooled", "hidden_units": 16}
    own = {"temperature": 0.1, "learning_rate": 3e-3}
    settings = {
        "trainer_type": "dqn",
        "hyperparameters": own,
        "network_settings": network,
        "max_steps": 3000,
    }
    rollick.train({"behaviors": {"Lighthouse": settings}}, env="Lighthouse", num_areas=8, seed=1)
    assert (
        rollick.evaluate("results/ppo", env="Lighthouse", seed=1)["Lighthouse"]["mean_return"]
        > 0.95
    )
    assert "Lighthouse,3000,Losses/Q Loss," in Path("results/ppo/statistics.csv").read_text()
    assert "The statistics plugin `lost` is skipped" in capsys.readouterr().err


def test_a_plugins_settings_are_checked_like_any_other():
    with pytest.raises(ConfigError, match="Did you mean `temperature`"):
        rollick.train(
            {"default_settings": {"trainer_type": "dqn", "hyperparameters": {"temprature": 1}}}
        )
    with pytest.raises(ConfigError, match="'bc' or 'dqn', not `dqm`"):
        rollick.train({"default_settings": quick(trainer_type="dqm")})
