"""The recurrent layer, whose state an agent carries from one decision to the next."""

from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_sequence, unpack_sequence

from rollick.nn.onnx.graph import Value, concat

Sequences = TypeVar("Sequences", Tensor, PackedSequence)

_ONNX_GATE_ORDER = [0, 3, 1, 2]  # PyTorch has input, forget, cell, output.


class Memory(nn.Module):
    """An LSTM. Its state is one vector: the hidden half, and then the cell half."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, size // 2, batch_first=True)
        for name, parameter in self.lstm.named_parameters():
            for index, gate in enumerate(parameter.chunk(4)):
                if name.startswith("weight"):
                    nn.init.xavier_uniform_(gate.detach())
                else:  # A bias of 1 on the forget gate makes it slow to forget at first.
                    nn.init.constant_(gate.detach(), index == 1)

    def forward(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Run s sequences of equal length, which lie one after another.

        Args:
            x: (s * length, inputs).
            state: (s, size) before each sequence.

        Returns:
            The outputs (s * length, size / 2), and the state after each sequence.
        """
        outputs, state = self._run(x.unflatten(0, (len(state), -1)), state)
        return outputs.flatten(0, 1), state

    def ragged(self, x: Tensor, state: Tensor, lengths: list[int]) -> tuple[Tensor, Tensor]:
        """Run sequences of these lengths, which lie one after another as in `forward`."""
        outputs, state = self._run(pack_sequence(x.split(lengths), enforce_sorted=False), state)
        return torch.cat(unpack_sequence(outputs)), state

    def _run(self, sequences: Sequences, state: Tensor) -> tuple[Sequences, Tensor]:
        halves = tuple(half.contiguous() for half in state[None].chunk(2, 2))
        outputs, halves = self.lstm(sequences, halves)
        return outputs, torch.cat(halves, 2)[0]

    def emit(self, x: Value, state: Value) -> tuple[Value, Value]:
        """Write one step of the LSTM. The state is (n, 1, size)."""
        width = self.lstm.hidden_size
        from_input, from_hidden, *biases = (
            parameter.unflatten(0, (4, width))[_ONNX_GATE_ORDER].flatten(0, 1)[None]
            for parameter in self.lstm.parameters()
        )
        steps, state = x.rows(1, self.lstm.input_size).permute(1, 0, 2), state.permute(1, 0, 2)
        halves = [state.slice(2, start, start + width) for start in (0, width)]
        inputs = [steps, from_input, from_hidden, torch.cat(biases, 1), None, *halves]
        outputs, *halves = x.graph.node("LSTM", inputs, [4, 3, 3], hidden_size=width)
        return outputs.squeeze(1).permute(1, 0, 2).rows(width), concat(halves, 2).permute(1, 0, 2)
