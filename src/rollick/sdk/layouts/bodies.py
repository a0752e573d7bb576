"""A tree of physics bodies, as a vector."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rollick.core.steps import Array
from rollick.sdk.geometry import compose, inverse, rotate


@dataclass(frozen=True)
class Skeleton:
    """The layout of a body sensor. Model space is body 0's frame, and local space the parent's."""

    model_positions: bool = True
    model_rotations: bool = True
    model_velocities: bool = False
    local_positions: bool = False
    local_rotations: bool = False
    local_velocities: bool = False

    def encode(
        self,
        positions: Array,
        rotations: Array,
        velocities: Array,
        parents: Sequence[int],
        shown: Sequence[int],
    ) -> Array:
        """The observation (n, values) of the bodies `shown`, from world values (n, bodies, ...)."""
        count = len(positions)

        def relative(references: Sequence[int]) -> tuple[Array, Array, Array]:
            undo = inverse(rotations[:, references].reshape(-1, 4))
            offset, speed = (
                rotate(undo, (x[:, shown] - x[:, references]).reshape(-1, 3))
                for x in (positions, velocities)
            )
            return offset, compose(undo, rotations[:, shown].reshape(-1, 4)), speed

        model = (self.model_positions, self.model_rotations, self.model_velocities)
        local = (self.local_positions, self.local_rotations, self.local_velocities)
        blocks = [np.empty((count, 0))]
        for wanted, references in ((model, [0] * len(shown)), (local, [parents[i] for i in shown])):
            if any(wanted):
                offset, rotation, velocity = (
                    values if is_wanted else values[:, :0]
                    for values, is_wanted in zip(relative(references), wanted, strict=True)
                )
                blocks.append(np.hstack([offset, rotation]).reshape(count, -1))
                blocks.append(velocity.reshape(count, -1))
        return np.concatenate(blocks, 1, dtype=np.float32)
