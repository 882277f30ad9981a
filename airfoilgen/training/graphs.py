"""Replaying a step of training as a CUDA graph.

Our networks are so small that a GPU waits for Python between their kernels. A graph launches them all at once.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

# The optimisers and the libraries allocate their state in these, which a recording must not do.
_STEPS_BEFORE_RECORDING = 3


class Replay:
    """Calls a function of tensors whose shapes never change. It must not wait for the GPU, nor copy from the CPU."""

    def __init__(self, function: Callable[..., dict[str, Tensor]], device: torch.device) -> None:
        self._function, self._device = function, device
        self._calls = 0
        self._graph = torch.cuda.CUDAGraph()
        self._stream = torch.cuda.Stream(device)
        self._inputs: list[Tensor] = []
        self._outputs: dict[str, Tensor] = {}

    def __call__(self, inputs: Sequence[Tensor]) -> dict[str, Tensor]:
        """The next call overwrites the tensors that this one gives."""
        if not self._inputs:
            self._inputs = [torch.empty_like(given, device=self._device) for given in inputs]
        for held, given in zip(self._inputs, inputs, strict=True):
            held.copy_(given)
        self._calls += 1
        if self._calls <= _STEPS_BEFORE_RECORDING:
            return self._call_on_own_stream()
        if not self._outputs:
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._outputs = self._function(*self._inputs)
        self._graph.replay()
        return self._outputs

    def _call_on_own_stream(self) -> dict[str, Tensor]:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            outputs = self._function(*self._inputs)
        torch.cuda.synchronize()
        return outputs
