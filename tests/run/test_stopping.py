"""However a run is told to stop, it saves."""

import signal
import subprocess
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
import yaml
from helpers import ROLLICK, needs_posix, quick, run, run_model, weights
from probes import Echo

from rollick.checkpoints.checkpoint import read_checkpoint
from rollick.core.errors import TrainingError
from rollick.core.system import rpc
from rollick.run.remote.client import learner_processes
from rollick.run.remote.server import LearnerServer


def answers():
    outputs = run_model("results/ppo/Probe.onnx", obs_0=[[-1], [1]], action_masks=np.ones((2, 2)))
    return outputs["deterministic_discrete_actions"].ravel().tolist()


def test_a_killed_learner_leaves_the_trained_policy_and_a_run_that_resumes():
    class Assassin(Echo):
        played = 0

        def act(self, actions):
            self.played += 1
            if self.played == 150:
                client._processes[0].kill()
            return super().act(actions)

    with learner_processes() as client, pytest.raises(TrainingError, match="ended with code"):
        run(Assassin.environment(), quick(), learner_client=client)
    assert answers() == [0, 1]
    step, saved = read_checkpoint(Path("results/ppo/Probe/checkpoint.pt")).step, weights("ppo")
    assert step >= 2000
    run(Echo.environment(), quick(max_steps=step), resume=True)
    torch.testing.assert_close(weights("ppo"), saved)


def test_two_quick_interrupts_do_not_cut_a_message_to_the_learner(monkeypatch):
    def interrupted(streams, message, plain=rpc.send):
        if message[1] is LearnerServer.add_batch and (sent.append(message) or len(sent) == 12):
            streams[0].write((data := rpc.pickle.dumps(message))[:99])
            signal.raise_signal(signal.SIGINT)
            signal.raise_signal(signal.SIGINT)
            streams[0].write(data[99:])
        else:
            plain(streams, message)

    sent = []
    monkeypatch.setattr(rpc, "send", interrupted)
    with learner_processes() as client:
        assert run(Echo.environment(), quick(), learner_client=client).interrupted
    assert weights("ppo")["Probe"]["adam.main.policy.discrete.logits.bias.count"] > 0


@needs_posix
def test_sigterm_to_every_process_of_the_job_saves_the_learner_too():
    settings = {"behaviors": {"Basic": quick(max_steps=10**9, summary_freq=1000)}}
    Path("a.yaml").write_text(yaml.safe_dump(settings))
    line = [*ROLLICK, "train", "a.yaml", "--env", "Basic", "--num-areas", "16"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as trainer:
        assert any("Step: 2000" in said for said in trainer.stdout)
        for process in (*psutil.Process(trainer.pid).children(recursive=True), trainer):
            process.terminate()
        trainer.communicate()
    assert trainer.returncode == 0
    assert weights("ppo")["Basic"]["adam.main.policy.discrete.logits.bias.count"] > 0
