"""A linear layer in int8, with one scale for each token and one for each output channel."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

_ZERO = 128  # oneDNN is fast only on unsigned inputs
_LARGEST_PAIR = 128  # times an input of 255, it still fits in 16 bits


def has_int8_kernels() -> bool:
    return hasattr(torch.ops.onednn, "qlinear_prepack") and torch.cpu._is_avx2_supported()


def _pairs_can_overflow() -> bool:
    """Without VNNI, oneDNN adds each two neighbouring products in 16 bits."""
    return not torch.cpu._is_vnni_supported()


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
        self._bias, self._scales = bias, weight.abs().amax(1).clamp(1e-12) / 127
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._is_native = has_int8_kernels() and weight.device.type == "cpu"
        steps = (weight / self._scales[:, None]).round()
        overflows = self._is_native and _pairs_can_overflow()
        self._excess = _Excess(steps, self._scales) if overflows else None
        if self._is_native:
            self._weight = torch.ops.onednn.qlinear_prepack(steps.to(torch.int8), None)
        else:  # the same numbers, slowly, so that an int8 store can be used anywhere
            self._weight = (steps * self._scales[:, None]).T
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
        if not self._is_native:
            return torch.mm(steps.float() - _ZERO, self._weight)
        inputs, weights = (steps, 1.0, _ZERO), (self._weight, self._scales, self._zeros, None)
        plain_floats = 1.0, 0, torch.float32, "none", (), ""
        product: Tensor = torch.ops.onednn.qlinear_pointwise(*inputs, *weights, *plain_floats)
        return product.add_(self._excess(steps)) if self._excess else product
