"""What the on-policy learner asks of a critic."""

from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from torch import Tensor, nn

from rollick.core.steps import Array, Ints
from rollick.learn.compute.optimizer import Loss
from rollick.learn.data.batches import Rows, TrajectoryBatch

T = TypeVar("T")


class Experience(NamedTuple, Generic[T]):
    """Rows, with the critic's estimates that PPO's loss needs.

    Attributes:
        advantage: (n,).
        returns: (n, streams).
        baselines: (n, streams).
        memory: (n, size) the critic's.
        importance: (n, columns) how much likelier its action has become since it was taken.
    """

    rows: Rows[T]
    advantage: T
    returns: T
    baselines: T
    memory: T
    importance: T


class ValueEstimates(NamedTuple):
    """What a critic makes of each row of a batch.

    Attributes:
        values: (rows, streams) to bootstrap from.
        baselines: (rows, streams) to measure an action's return against.
        memory: (rows, size) before each row that starts a sequence.
        metrics: Estimates (rows, streams), by the endings of their tags.
    """

    values: Tensor
    baselines: Tensor
    memory: Tensor
    metrics: dict[str, Tensor]


class PolicyFeatures(NamedTuple):
    """What the policy made of a batch: its normalised observations, and its backbone's features."""

    seen: list[Tensor]
    features: Tensor


class ValueEstimator(Protocol):
    """A critic, and all that PPO does with it."""

    @property
    def network(self) -> nn.Module: ...

    @property
    def memory_size(self) -> int: ...

    def credited(self, batch: TrajectoryBatch, rows: Rows[Tensor]) -> Rows[Tensor]:
        """Give a batch's rows, with the rewards and endings that each agent is to learn from."""

    def estimate(self, batch: TrajectoryBatch, rows: Rows[Tensor], places: Ints) -> ValueEstimates:
        """Estimate a batch's rows, which lie at these `places` (rows,) in the buffer."""

    def values(self, batch: TrajectoryBatch, rows: Rows[Tensor]) -> Tensor:
        """Give the values (rows, streams) alone, and keep nothing. Memory starts at zero."""

    def minibatch_keys(self, starts: Ints) -> Ints:
        """Give each sequence a key. Those with the same one are cheapest in the same batch."""

    def group_inputs(self, stored: Rows[Array], batches: Ints) -> Iterator[Any]:
        """Give what `loss` needs beside each of these minibatches (minibatches, n).

        It then forgets all that `estimate` has kept.
        """

    def loss(
        self,
        weights: Tensor,
        batch: Experience[Tensor],
        acted: PolicyFeatures,
        group: Any,
        epsilon: Tensor,
    ) -> Loss: ...
