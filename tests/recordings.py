from pathlib import Path

import numpy as np

from rollick.core.recording import Recording
from rollick.core.steps import Actions, Team
from rollick.unity.demo_writer import write_demo


def record(probe, actions, path="expert.demo", steps=300):
    """A perfect player of a probe, in one area."""
    environment, team, records = probe.environment(actions, areas=1), Team(probe.name), []
    game = environment.game
    environment.reset()
    for _ in range(steps):
        step = environment.receive()[team]
        secret = game.secret[:, None]
        answer = Actions(
            np.repeat(secret - 0.5, actions.continuous, 1),
            np.repeat(secret, len(actions.branches), 1),
        )
        for done, reports in ((True, step.endings), (False, step.decisions)):
            if reports:
                records.append(
                    (
                        *reports.observations,
                        *(x * (not done) for x in answer),
                        reports.reward,
                        [done],
                    )
                )
        environment.send({team: answer})
    *seen, continuous, discrete, reward, done = map(np.concatenate, zip(*records, strict=True))
    recording = Recording(
        "Probe?team=0",
        step.spec,
        tuple(seen),
        Actions(continuous, discrete),
        reward,
        done,
        done & False,
    )
    Path(path).parent.mkdir(exist_ok=True)
    with Path(path).open("wb") as file:
        write_demo(file, recording)
    return str(path)
