import copy

import numpy as np
import pytest
import torch
from helpers import behavior_settings, design_for
from probes import HYBRID

from rollick.core.specs import BehaviorSpec, SensorSpec
from rollick.core.steps import Decisions
from rollick.run.collect.actor import PolicyActor


def decisions(slots, rng):
    count = len(slots)
    seen, zeros = rng.standard_normal((count, 3), np.float32), np.zeros(count, np.float32)
    first, allowed = np.ones(count, bool), np.ones((count, HYBRID.choices), bool)
    return Decisions(slots, slots, (seen,), zeros, zeros, 0 * slots, first, allowed)


@pytest.mark.parametrize("agents", [1, 9, 2000])
@pytest.mark.parametrize("memory", [None, {"memory_size": 8}])
def test_one_teams_actions_and_rows_outlive_the_next_teams_turn(agents, memory):
    spec = BehaviorSpec((SensorSpec("seen", (3,)),), HYBRID)
    design = design_for(spec, behavior_settings({"network_settings": {"memory": memory}}))
    rng = np.random.default_rng(0)
    actor = PolicyActor("Probe", design, rng, torch.device("cpu"))
    answers, as_given = [], []
    for team in range(3):  # The first turn is recorded, and the others are replays.
        answers.append(actor.act(decisions(team * agents + np.arange(agents), rng)))
        as_given.append(copy.deepcopy(answers[-1]))
    np.testing.assert_equal(answers, as_given)
    assert len({rows.action.continuous[0, 0] for rows, _ in answers}) == 3
