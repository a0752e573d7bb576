import numpy as np
import onnx
import pytest
from helpers import quick, run
from probes import DISCRETE, Echo
from recordings import record

import rollick
from rollick.config.sections.network import NetworkSettings
from rollick.core.errors import GameError
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.nn.policy import Policy, PolicyDesign


class WithEmptySensor(Echo):
    sensors = (SensorSpec("empty", (0,)), *Echo.sensors)

    def show(self, bit):
        return [np.zeros((self.areas, 0)), *super().show(bit)]


@pytest.mark.parametrize("trainer", ["ppo", "sac", "poca"])
def test_a_sensor_of_size_0_keeps_its_input_and_is_never_read(trainer):
    settings = quick(
        trainer.replace("poca", "ppo"),
        trainer_type=trainer,
        network_settings={"normalize": True},
        reward_signals={"extrinsic": {}, "curiosity": {"strength": 0.01}},
        stop_at_reward=0.9,
    )
    progress = run(WithEmptySensor.environment(), settings).behaviors["Probe"]
    assert progress.mean_reward > 0.8
    graph = onnx.load(progress.model).graph
    assert [port.name for port in graph.input] == ["obs_0", "obs_1", "action_masks"]
    assert not any("obs_0" in node.input for node in graph.node)


@pytest.mark.parametrize(
    ("recorded", "live"),
    [(WithEmptySensor, WithEmptySensor), (WithEmptySensor, Echo), (Echo, WithEmptySensor)],
)
def test_a_recording_fits_whichever_side_has_a_sensor_of_size_0(recorded, live):
    cloning = {"demo_path": record(recorded, DISCRETE), "num_epoch": 9}
    unpaid = {"extrinsic": {"strength": 0}}
    settings = quick(behavioral_cloning=cloning, reward_signals=unpaid, max_steps=1500)
    assert run(live.environment(), settings).behaviors["Probe"].mean_reward > 0.9


def test_a_clone_has_the_input_that_its_game_will_feed():
    cloning = {"demo_path": record(WithEmptySensor, DISCRETE)}
    settings = {"trainer_type": "bc", "behavioral_cloning": cloning, "max_steps": 100}
    (progress,) = rollick.train({"default_settings": settings}, no_overlap=True).behaviors.values()
    inputs = onnx.load(progress.model).graph.input
    assert [port.name for port in inputs] == ["obs_0", "obs_1", "action_masks"]


def test_an_agent_that_sees_nothing_is_refused():
    spec = BehaviorSpec((SensorSpec("empty", (0,)),), ActionSpec(1))
    with pytest.raises(GameError, match="only ones of size 0"):
        Policy(PolicyDesign(spec, NetworkSettings()))
