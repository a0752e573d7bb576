"""Run folders as others leave them."""

import numpy as np
from platforms import IS_WINDOWS
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

NASTY = "<img src=x onerror=document.title=1><b>&"
NASTY_RUN = "&lt;b&gt; #1%" if IS_WINDOWS else f"{NASTY} #1%"
"""No new run may have such a name, but a folder can be given it."""


def write_mlagents_run(folder, summaries=40, others=0):
    """Its reward rises to 1 and then collapses, and its lesson changes at the fifth summary."""
    (folder / "Old").mkdir(parents=True)
    (folder / "configuration.yaml").write_text("behaviors: {Old: {max_steps: 777}}")
    (folder / "run_logs").mkdir()
    rewards = np.interp(np.arange(summaries) / summaries, [0, 0.6, 0.7], [0, 1, 0.1])
    with (folder / "Old/events.out.tfevents.1.host").open("wb") as file:
        for index, reward in enumerate(rewards):
            values = {"Environment/Cumulative Reward": reward, "Policy/Entropy": 1}
            values |= {f"Losses/{x}": reward for x in range(others)}
            for tag, value in (values | {"Environment/Lesson Number/wall": index >= 4}).items():
                point = Summary(value=[{"tag": tag, "simple_value": value}])
                event = Event(step=10_000 * (index + 1), wall_time=60 * index, summary=point)
                RecordWriter(file).write(event.SerializeToString())
    (folder / "run_logs/timers.json").write_text("{}")
