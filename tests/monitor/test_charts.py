import time
from pathlib import Path

import pytest
from helpers import charts
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from torch.utils.tensorboard import SummaryWriter

from rollick.monitor.charts import Charts

FOLDER = Path("A")


def shown_steps():
    """What TensorBoard's server shows. `helpers.charts` uses its other reader, as reports do."""
    return [point.step for point in EventAccumulator(str(FOLDER)).Reload().Tensors("reward")]


@pytest.mark.parametrize("clock_ahead", [0, 3600])
def test_a_resume_hides_later_points_of_a_run_that_mlagents_began(clock_ahead):
    with SummaryWriter(FOLDER) as writer:  # ML-Agents writes with this class.
        for step in (100, 200, 300, 400):
            writer.add_scalar("reward", 0, step)
    (file,) = FOLDER.iterdir()
    file.rename(FOLDER / f"events.out.tfevents.{int(time.time()) + clock_ahead}.host.1.0")
    for resumed, step, shown in ((200, 300, [100, 200, 300]), (100, 150, [100, 150])):
        Charts(FOLDER, resumed, "").write(step, {"reward": 1}, {})
        assert shown_steps() == list(charts(FOLDER)["reward"]) == shown
