"""The plain critic, which judges each agent by itself."""

import itertools
from collections.abc import Iterator
from typing import Any

from torch import Tensor

from rollick.core.state import Stateful
from rollick.core.steps import Array, Ints
from rollick.learn.compute.optimizer import Loss, mean
from rollick.learn.data.batches import Rows, TrajectoryBatch
from rollick.learn.data.recurrent import RecurrentStates, in_chunks
from rollick.learn.rewards.signals import RewardSignals
from rollick.learn.values.estimator import Experience, PolicyFeatures, ValueEstimates
from rollick.nn.backbone import Backbone
from rollick.nn.critic import Critic
from rollick.nn.policy import Policy


class AgentValueEstimator(Stateful):
    """A value network for single agents. With `shared`, its heads sit on the policy's backbone."""

    state_attributes = ("_recurrent",)

    def __init__(self, policy: Policy, streams: RewardSignals, shared: bool) -> None:
        design, self._policy, self._shared = policy.design, policy, shared
        backbone = policy.backbone if shared else Backbone(design.spec.sensors, design.network)
        self.network, self.memory_size = Critic(backbone, streams.names), backbone.memory_size
        self._values_endings = not streams.all_heed_endings
        self._length = design.network.sequence_length
        self._recurrent = RecurrentStates(backbone.memory, self._length)

    def credited(self, batch: TrajectoryBatch, rows: Rows[Tensor]) -> Rows[Tensor]:
        return rows

    def estimate(self, batch: TrajectoryBatch, rows: Rows[Tensor], places: Ints) -> ValueEstimates:
        wanted = ~rows.terminal | self._values_endings
        some = in_chunks(self._encode, rows.observations, wanted.nonzero()[:, 0])
        embeddings = some.new_zeros(len(wanted), some.shape[1]).index_put_((wanted,), some)
        features, memory = self._recurrent(embeddings, batch)
        values = self.network.heads(features)
        return ValueEstimates(values, values, memory, {"Value Estimate": values})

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
        weights: Tensor,
        batch: Experience[Tensor],
        acted: PolicyFeatures,
        group: Any,
        epsilon: Tensor,
    ) -> Loss:
        if self._shared:
            values = self.network.heads(acted.features)
        else:
            values = self.network(acted.seen, batch.memory[:: self._length])
        error = mean((batch.returns - values).square(), weights)
        return Loss(0.5 * error, {"Losses/Value Loss": error})

    def _encode(self, observations: tuple[Tensor, ...]) -> Tensor:
        return self.network.backbone.encode(self._policy.normalizer(observations))
