import io
from collections import Counter, deque

import numpy as np
import torch

from rollick.checkpoints.serialization import decode, encode
from rollick.core.state import Stateful, StateRegistry
from rollick.core.steps import Team


class Part(Stateful):
    state_attributes = ("rng", "_counts", "recent", "array", "tensor", "teams", "inner")

    def __init__(self, seed, inner=None):
        self.rng, self._counts = np.random.default_rng(seed), Counter({seed: 1})
        self.recent, self.teams, self.inner = deque([seed], 2), {Team("A", seed)}, inner
        self.array, self.tensor = np.full(3, seed), torch.full((2,), seed)


def through_a_file(state):
    torch.save(encode(state), file := io.BytesIO())
    file.seek(0)
    return decode(torch.load(file, weights_only=True))


def test_state_comes_back_into_the_same_objects():
    saved, live = Part(1, Part(2)), Part(3, Part(4))
    array, tensor = live.inner.array, live.tensor
    live.load_state_dict(through_a_file(saved.state_dict()))
    assert (array.tolist(), tensor.tolist(), live.teams) == ([2, 2, 2], [1, 1], {Team("A", 1)})
    assert (live._counts[1], live._counts[3], live.recent.maxlen) == (1, 0, 2)
    assert live.rng.random() == saved.rng.random()


def test_a_registry_restores_late_parts_and_passes_on_what_nobody_claims():
    registry = StateRegistry({"late": Part(1).state_dict(), "switched off": {"rating": 5}})
    registry.register("late", late := Part(2))
    registry.register("new", Part(3))
    assert list(late.recent) == [1]
    assert registry.state_dict().keys() == {"late", "new", "switched off"}
