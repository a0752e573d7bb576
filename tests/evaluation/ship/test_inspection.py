import json

from helpers import SHARED, needs_shared, quick, run
from probes import HYBRID, Echo

import rollick
from rollick.cli.main import main


def test_a_model_and_its_checkpoint_say_the_same(capsys):
    run(Echo.environment(HYBRID), quick(max_steps=32, network_settings={"num_layers": 1}))
    for model in ("results/ppo", "results/ppo/Probe/checkpoint.pt"):
        assert main(["inspect", model, "--json"]) == 0
        (found,) = json.loads(capsys.readouterr().out)
        assert found["sensors"] == [{"input": "obs_0", "name": "bit", "shape": [1]}]
        assert (found["continuous"], found["branches"], found["memory"]) == (1, [2, 3], 0)
        assert (found["origin"]["step"], found["unity_packages"]) == (32, [2, 3, 4])
        assert 2 * 32 + 6 * 33 < found["weights"] < 300
        assert found["microseconds_alone"] > found["microseconds_in_crowd"] > 0


def test_it_says_whether_a_model_fits_a_game(game, hand, capsys):
    run(Echo.environment(), quick(max_steps=16))
    assert rollick.inspect("results/ppo", **game("Say"))[0]["fits"]
    assert main(["inspect", "results/ppo", "--env", "games.py:Steer"]) == 1
    assert "continuous actions: added, with 1 action" in capsys.readouterr().out
    (found,) = rollick.inspect(hand("a.onnx", 1, 1, 1), **game("Say"))
    assert "branches of [3] choices" in found["faults"][0]


@needs_shared
def test_unitys_models_are_described():
    sorter, hallway = (
        rollick.inspect(SHARED / f"unity/models/{x}.onnx")[0] for x in ("Sorter", "Hallway")
    )
    assert sorter["unity_packages"] == [3, 4]
    assert (hallway["memory"], hallway["origin"]["made_by"][:7]) == (128, "pytorch")
