"""A network that reads sequences, and remembers them in an LSTM.

For `forward`, a batch is B steps in a flat list, with each sequence's steps in order and next to each other.
`starts` [B] marks the first step of each. Padding is added and removed inside, so no loss ever sees it.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence

from rlbook.spaces.trees import Tree, named, tree_map


class Recurrent(nn.Module):
    """Chains an encoder, a stack of LSTM layers, and a linear layer that reads both.

    Args:
        encoder: From features to [B, width].
        width: The size of the encoder's output, and of each LSTM layer.
        layers: How many LSTM layers.
        out_size: The size of the output.
    """

    def __init__(self, encoder: nn.Module, width: int, layers: int, out_size: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.lstm = nn.LSTM(width, width, layers)
        self.last = nn.Linear(2 * width, out_size)
        # By default an LSTM hears its input faintly, and forgets half of it at each step, so a cue from ten steps
        # ago leaves too little trace to learn from. A cell with a forget bias of b lasts about 1 + eᵇ steps.
        for layer in range(layers):
            getattr(self.lstm, f"weight_ih_l{layer}").detach().mul_(3)
            _, forget, _, _ = getattr(self.lstm, f"bias_hh_l{layer}").detach().chunk(4)
            forget.copy_(torch.linspace(-2, 3, width))

    @property
    def memory_shape(self) -> tuple[int, int, int]:
        """The shape of one episode's memory is (2, layers, width), for the LSTM's hidden state and its cell."""
        return 2, self.lstm.num_layers, self.lstm.hidden_size

    def blank(self, count: int) -> Tensor:
        """Return the memory at the start of `count` episodes, [count, 2, layers, width]."""
        return self.last.weight.new_zeros(count, *self.memory_shape)

    def step(self, features: Tree, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Take one step in each of B episodes. Return the outputs [B, out_size], and the memory after it."""
        code = self.encoder(features).relu()
        recalled, state = self.lstm(code[None], _unpack(memory))
        return self._read(code, recalled[0]), _pack(state)

    def forward(self, features: Tree, memory: Tensor, starts: Tensor) -> Tensor:
        """Return the outputs [B, out_size] along sequences, each begun from the `memory` [B, ...] of its first step."""
        code = self.encoder(features).relu()
        firsts = starts.nonzero()[:, 0]
        column = starts.cumsum(dim=0) - 1
        time = torch.arange(len(code), device=code.device) - firsts[column]
        padded = code.new_zeros(int(time.max()) + 1, len(firsts), code.shape[1]).index_put(
            (time, column), code
        )
        recalled, _ = self.lstm(padded, _unpack(memory[firsts]))
        return self._read(code, recalled[time, column])

    def unroll(self, features: Tree, memory: Tensor) -> Tensor:
        """Return the outputs [T, B, out_size] along sequences of one length [T, B, ...], from `memory` [B, ...]."""
        code = self._encode(features)
        return self._read(code, self.lstm(code, _unpack(memory))[0])

    @torch.no_grad()
    def warm(self, features: Tree, lengths: Tensor) -> Tensor:
        """Return the memory, from blank and with no gradient, after `lengths` [B] steps of sequences [T, B, ...]."""
        if not lengths.any():
            return self.blank(len(lengths))
        steps = pack_padded_sequence(self._encode(features), lengths.clamp(min=1).cpu(), enforce_sorted=False)
        return _pack(self.lstm(steps)[1]) * (lengths > 0)[:, None, None, None]

    def _encode(self, features: Tree) -> Tensor:
        self.lstm.flatten_parameters()  # on a GPU, a copied LSTM's weights must be gathered into one block again
        length = len(next(iter(named(features).values())))
        return self.encoder(tree_map(lambda x: x.flatten(0, 1), features)).relu().unflatten(0, (length, -1))

    def _read(self, code: Tensor, recalled: Tensor) -> Tensor:
        # What is in plain sight goes round the LSTM, which would take many updates to learn to pass it on.
        return self.last(torch.cat([code, recalled], dim=-1))


def _pack(state: tuple[Tensor, Tensor]) -> Tensor:
    return torch.stack(state).permute(2, 0, 1, 3)


def _unpack(memory: Tensor) -> tuple[Tensor, ...]:
    """Turn a memory [B, 2, layers, width] into the pair that nn.LSTM takes, each [layers, B, width]."""
    return memory.permute(1, 2, 0, 3).contiguous().unbind()


def step_each(networks: Sequence[Recurrent], features: Tree, memory: Tensor) -> tuple[list[Tensor], Tensor]:
    """Step networks of one shape whose memories lie side by side, [B, M]. Return their outputs and the next memory."""
    memories = memory.unflatten(1, (len(networks), *networks[0].memory_shape)).unbind(dim=1)
    steps = [network.step(features, own) for network, own in zip(networks, memories, strict=True)]
    return [outputs for outputs, _ in steps], torch.stack([own for _, own in steps], dim=1).flatten(1)
