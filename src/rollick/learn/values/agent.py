"""The critic's part in PPO, and the plain critic, which judges each agent by itself."""

import itertools
from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from torch import Tensor, nn

from rollick.core.state import Stateful
from rollick.core.steps import Array, Ints
from rollick.learn.compute.optimizer import Loss, mean
from rollick.learn.data.batches import Rows, TrajectoryBatch
from rollick.learn.data.recurrent import RecurrentStates, in_chunks
from rollick.learn.data.tree import take
from rollick.learn.rewards.signals import RewardSignals
from rollick.nn.backbone import Backbone
from rollick.nn.critic import Critic
from rollick.nn.policy import Policy

T = TypeVar("T")


class Experience(NamedTuple, Generic[T]):
    """Rows, and what was made of them on their arrival.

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
    """For each row of a batch.

    Attributes:
        rows: With the rewards and endings that its agent is to learn from.
        values: (rows, streams) to bootstrap from.
        baselines: (rows, streams) to measure an action's return against.
        memory: (rows, size) before each row that starts a sequence.
        metrics: Estimates (rows, streams), by the endings of their tags.
    """

    rows: Rows[Tensor]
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

    def estimate(self, batch: TrajectoryBatch, rows: Rows[Tensor], places: Ints) -> ValueEstimates:
        """`places` (rows,) say where the batch lies in the buffer."""

    def values(self, batch: TrajectoryBatch, rows: Rows[Tensor]) -> Tensor:
        """Give the values (rows, streams) alone, and keep nothing. Memory starts at zero."""

    def minibatch_keys(self, starts: Ints) -> Ints:
        """A number for each sequence. Those with the same one are cheapest in the same batch."""

    def group_inputs(self, stored: Rows[Array], batches: Ints) -> Iterator[Any]:
        """For each of an update's batches (batches, n), what `loss` needs beside it.

        The buffer is empty afterwards.
        """

    def loss(
        self,
        shares: Tensor,
        batch: Experience[Tensor],
        acted: PolicyFeatures,
        group: Any,
        epsilon: Tensor,
    ) -> Loss: ...


class AgentValueEstimator(Stateful):
    """With `shared`, its heads sit on the policy's backbone."""

    state_attributes = ("_recurrent",)

    def __init__(self, policy: Policy, streams: RewardSignals, shared: bool) -> None:
        design, self._policy, self._shared = policy.design, policy, shared
        backbone = policy.backbone if shared else Backbone(design.spec.sensors, design.network)
        self.network, self.memory_size = Critic(backbone, streams.names), backbone.memory_size
        self._values_endings = not streams.all_heed_endings
        self._length = design.network.sequence_length
        self._recurrent = RecurrentStates(backbone.memory, self._length)

    def estimate(self, batch: TrajectoryBatch, rows: Rows[Tensor], places: Ints) -> ValueEstimates:
        wanted = ~rows.terminal | self._values_endings
        some = in_chunks(self._encode, take(rows.observations, wanted))
        embeddings = some.new_zeros(len(wanted), some.shape[1]).index_put_((wanted,), some)
        features, memory = self._recurrent(embeddings, batch)
        values = self.network.heads(features)
        return ValueEstimates(rows, values, values, memory, {"Value Estimate": values})

    def values(self, batch: TrajectoryBatch, rows: Rows[Tensor]) -> Tensor:
        recurrent = RecurrentStates(self.network.backbone.memory, self._length)
        features, _ = recurrent(in_chunks(self._encode, rows.observations), batch)
        return self.network.heads.forward(features)

    def minibatch_keys(self, starts: Ints) -> Ints:
        return starts

    def group_inputs(self, stored: Rows[Array], batches: Ints) -> Iterator[Any]:
        return itertools.repeat((), len(batches))

    def loss(
        self,
        shares: Tensor,
        batch: Experience[Tensor],
        acted: PolicyFeatures,
        group: Any,
        epsilon: Tensor,
    ) -> Loss:
        if self._shared:
            values = self.network.heads(acted.features)
        else:
            values = self.network(acted.seen, batch.memory[:: self._length])
        error = mean((batch.returns - values).square(), shares)
        return Loss(0.5 * error, {"Losses/Value Loss": error})

    def _encode(self, observations: tuple[Tensor, ...]) -> Tensor:
        return self.network.backbone.encode(self._policy.normalizer(observations))
