"""A linear layer in int8, with one scale for each token and one for each output channel."""

from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from polyseme.encoder.hardware.processor import has_avx2, has_vnni

_ZERO = 128  # oneDNN is fast only on unsigned inputs
_LARGEST_PAIR = 128  # times an input of 255, it still fits in 16 bits
_PROBE_SIZE = 64


@cache
def has_int8_kernels() -> bool:
    return has_avx2() and _multiplies_exactly(_LARGEST_PAIR // 2)


@cache
def _pairs_can_overflow() -> bool:
    """Without VNNI, oneDNN adds each two neighbouring products in 16 bits."""
    return not (has_vnni() and _multiplies_exactly(127))


def _multiplies_exactly(weight: int) -> bool:
    """Try the kernels on the largest input. They are private to torch, so they may change."""
    shape = _PROBE_SIZE, _PROBE_SIZE
    inputs = torch.full(shape, 255, dtype=torch.uint8)
    expected = torch.full(shape, float((255 - _ZERO) * weight * _PROBE_SIZE))
    try:
        kernel = _Kernel(torch.full(shape, weight), scales=torch.ones(_PROBE_SIZE))
        return torch.equal(kernel(inputs), expected)
    except (AttributeError, RuntimeError, TypeError):
        return False


class _Kernel:
    """oneDNN's product of bytes with whole-number weights, as floats."""

    def __init__(self, steps: Tensor, scales: Tensor) -> None:
        packed = torch.ops.onednn.qlinear_prepack(steps.to(torch.int8), None)
        self._weights = packed, scales, torch.zeros(len(steps), dtype=torch.int64), None

    def __call__(self, steps: Tensor) -> Tensor:
        inputs = steps, 1.0, _ZERO
        plain_floats = 1.0, 0, torch.float32, "none", (), ""
        product: Tensor = torch.ops.onednn.qlinear_pointwise(*inputs, *self._weights, *plain_floats)
        return product


class _Excess:
    """What would overflow: a part of about one weight in a hundred, multiplied on the side."""

    def __init__(self, steps: Tensor, scales: Tensor) -> None:
        """Takes the excess out of `steps`."""
        pairs = steps[:, :-1:2] + steps[:, 1::2]
        excess = pairs - pairs.clamp(-_LARGEST_PAIR, _LARGEST_PAIR)
        outputs, self._pairs = excess.nonzero().T.contiguous()
        self._firsts = torch.searchsorted(outputs, torch.arange(len(steps)))
        self._weights = excess[outputs, self._pairs] * scales[outputs]
        steps[:, :-1:2] -= excess

    def __call__(self, steps: Tensor) -> Tensor:
        channels = steps[:, :-1:2].T.contiguous().float().sub_(_ZERO)
        # This is a sparse product, and faster than torch.sparse's.
        sums = embedding_bag(
            self._pairs, channels, self._firsts, mode="sum", per_sample_weights=self._weights
        )
        return sums.T.contiguous()


class Int8Linear:
    def __init__(self, weight: Tensor, bias: Tensor, sample: Tensor | None = None) -> None:
        """A `sample` of inputs shows which channels are outliers, to be evened out first."""
        self._evening: tuple[Tensor, Tensor] | None = None
        if sample is not None:
            centre = sample.mean(0)
            spread = ((sample - centre).std(0) / weight.std(0).clamp(1e-6)).clamp(1e-6).sqrt()
            self._evening = -centre / spread, 1 / spread
            weight, bias = weight * spread, bias + weight @ centre
        self._bias = bias
        scales = weight.abs().amax(1).clamp(1e-12) / 127
        steps = (weight / scales[:, None]).round()
        self._excess = _Excess(steps, scales) if _pairs_can_overflow() else None
        self._kernel = _Kernel(steps, scales)
        self._half_up = weight.new_tensor(_ZERO + 0.5)

    def __call__(self, inputs: Tensor) -> Tensor:
        """May overwrite `inputs`, unless the layer was given a sample."""
        if self._evening:
            inputs = torch.addcmul(self._evening[0], inputs, self._evening[1])
        reach = torch.maximum(inputs.amax(1, keepdim=True), -inputs.amin(1, keepdim=True))
        step = reach.clamp_(1e-12).div_(127)
        torch.addcmul(self._half_up, inputs, step.reciprocal(), out=inputs)
        # Through int16, because torch has no vector code from floats straight to bytes.
        product = self._product(inputs.to(torch.int16).to(torch.uint8))
        return torch.addcmul(self._bias, product, step, out=product)

    def _product(self, steps: Tensor) -> Tensor:
        product = self._kernel(steps)
        return product.add_(self._excess(steps)) if self._excess else product
