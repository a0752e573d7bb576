"""The critic's part in PPO, and the plain critic, which judges each agent by itself."""

import itertools
from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from torch import Tensor, nn

from rollick.core.steps import Array, Ints
from rollick.learn.blocks import Block, Rows
from rollick.learn.optimizer import Loss, mean
from rollick.learn.recall import Recall, in_chunks
from rollick.learn.rewards import Streams
from rollick.learn.tree import take
from rollick.nn.body import Body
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


class Appraisal(NamedTuple):
    """For each row of a block.

    Attributes:
        rows: With the rewards and endings that its agent is to learn from.
        values: (rows, streams) to bootstrap from.
        baselines: (rows, streams) to measure an action's return against.
        memory: (rows, size) before each row that starts a sequence.
        charted: Estimates (rows, streams), by the endings of their tags.
    """

    rows: Rows[Tensor]
    values: Tensor
    baselines: Tensor
    memory: Tensor
    charted: dict[str, Tensor]


class Acted(NamedTuple):
    """What the policy made of a batch: its normalised observations, and its body's features."""

    seen: list[Tensor]
    features: Tensor


class Judge(Protocol):
    """A critic, and all that PPO does with it."""

    @property
    def network(self) -> nn.Module: ...

    @property
    def memory_size(self) -> int: ...

    def appraise(self, block: Block, rows: Rows[Tensor], places: Ints) -> Appraisal:
        """`places` (rows,) say where the block lies in the buffer."""

    def bundles(self, starts: Ints) -> Ints:
        """A number for each sequence. Those with the same one are cheapest in the same batch."""

    def contexts(self, stored: Rows[Array], batches: Ints) -> Iterator[Any]:
        """For each of an update's batches (batches, n), what `loss` needs beside it.

        The buffer is empty afterwards.
        """

    def loss(
        self, shares: Tensor, batch: Experience[Tensor], acted: Acted, context: Any, epsilon: Tensor
    ) -> Loss: ...


class SoloJudge:
    """With `shared`, its heads sit on the policy's body."""

    kept = ("_recall",)

    def __init__(self, policy: Policy, streams: Streams, shared: bool) -> None:
        design, self._policy, self._shared = policy.design, policy, shared
        body = policy.body if shared else Body(design.spec.sensors, design.network)
        self.network, self.memory_size = Critic(body, streams.names), body.memory_size
        self._values_endings = not streams.all_heed_endings
        self._length = design.network.sequence_length
        self._recall = Recall(body.memory, self._length)

    def appraise(self, block: Block, rows: Rows[Tensor], places: Ints) -> Appraisal:
        wanted = ~rows.terminal | self._values_endings
        some = in_chunks(self._think, take(rows.observations, wanted))
        thoughts = some.new_zeros(len(wanted), some.shape[1]).index_put_((wanted,), some)
        features, memory = self._recall(thoughts, block)
        values = self.network.heads(features)
        return Appraisal(rows, values, values, memory, {"Value Estimate": values})

    def bundles(self, starts: Ints) -> Ints:
        return starts

    def contexts(self, stored: Rows[Array], batches: Ints) -> Iterator[Any]:
        return itertools.repeat((), len(batches))

    def loss(
        self, shares: Tensor, batch: Experience[Tensor], acted: Acted, context: Any, epsilon: Tensor
    ) -> Loss:
        if self._shared:
            values = self.network.heads(acted.features)
        else:
            values = self.network(acted.seen, batch.memory[:: self._length])
        error = mean((batch.returns - values).square(), shares)
        return Loss(0.5 * error, {"Losses/Value Loss": error})

    def _think(self, observations: tuple[Tensor, ...]) -> Tensor:
        return self.network.body.encode(self._policy.normalizer(observations))
