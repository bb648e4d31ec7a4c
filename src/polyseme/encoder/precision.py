"""A linear layer in int8, by symmetric dynamic quantisation, and the precision that is fastest.

The layer computes y = x Wᵀ + b, for x of shape (pieces, inputs) and W of shape (outputs, inputs).
The weights are quantised once, with a scale for each output channel o. The inputs are quantised
at each call, with a scale for each piece p, so that no piece depends on the rest of its batch:

    s[o] = max |W[o, :]| / 127        Wq[o, i] = round(W[o, i] / s[o])
    t[p] = max |x[p, :]| / 127        xq[p, i] = round(x[p, i] / t[p]) + 128

    y[p, o] ≈ t[p] · s[o] · Σᵢ (xq[p, i] - 128) · Wq[o, i] + b[o]

The sum is exact, and is the work of oneDNN's kernel inside torch.
"""

from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from polyseme.encoder.hardware import has_avx2, has_bfloat16, has_vnni, is_working
from polyseme.types import Precision

_LARGEST_INT8 = 127
_LARGEST_BYTE = 255
_ZERO_POINT = 128  # oneDNN is fast only on unsigned inputs
# From here on a float32 has no fraction. So adding this rounds a small number, and leaves it in the
# lowest byte, which torch takes three times as fast as it converts a float.
_ROUNDING_OFFSET = 2.0**23
_LARGEST_SAFE_PAIR = 128  # a sum of two weights that, times 255, still fits in 16 bits
_FIRST_OF_EACH_PAIR = slice(0, -1, 2)
_SECOND_OF_EACH_PAIR = slice(1, None, 2)
_LEAST_SCALE = 1e-12  # this and the next keep a row of zeros from dividing by zero
_LEAST_DEVIATION = 1e-6
_PROBE_SIZE = 64

_FIRST_WITH_BFLOAT16 = (8, 0)  # a GPU's compute capability


def fastest_precision(device: str, *, int8_allowed: bool) -> Precision:
    """Return the fastest precision that the hardware has. An emulated one would be the slowest."""
    if device != "cpu":
        # A store has one precision, so it has to suit every GPU that a worker may take.
        return "float16" if _has_old_gpu() else "bfloat16"
    if int8_allowed and has_int8_kernels():
        return "int8"
    return "bfloat16" if has_bfloat16() else "float32"


@cache
def has_int8_kernels() -> bool:
    """Tell whether this processor and this version of torch multiply in int8, fast and exactly."""
    return has_avx2() and _multiplies_exactly(_LARGEST_SAFE_PAIR // 2)


class Int8Linear:
    """A linear layer with int8 weights, which takes and gives float32."""

    def __init__(self, weight: Tensor, bias: Tensor, sample: Tensor | None = None) -> None:
        """Quantise a layer. Given a `sample` of its inputs, smooth their outlier channels first."""
        self._smoothing = None
        if sample is not None:
            self._smoothing = Smoothing(weight, sample)
            weight, bias = self._smoothing.compensate(weight, bias)
        self._bias = bias

        scales = weight.abs().amax(1).clamp(_LEAST_SCALE) / _LARGEST_INT8
        quantised = (weight / scales[:, None]).round()
        self._excess = None
        if _pairs_can_overflow():
            excess = _excess_of_pairs(quantised)
            quantised[:, _FIRST_OF_EACH_PAIR] -= excess
            self._excess = _ExcessProduct(excess, scales)
        self._kernel = Int8Kernel(quantised, scales)
        # A whole row, because torch has no vector code for two operands that both repeat.
        self._offset = torch.full_like(weight[0], _ROUNDING_OFFSET + _ZERO_POINT)

    def __call__(self, inputs: Tensor) -> Tensor:
        """Map (pieces, inputs) to (pieces, outputs). Without smoothing, overwrite `inputs`."""
        if self._smoothing is not None:
            inputs = self._smoothing(inputs)
        largest = torch.maximum(inputs.amax(1, keepdim=True), -inputs.amin(1, keepdim=True))
        scales = largest.clamp_(_LEAST_SCALE).div_(_LARGEST_INT8)  # t: (pieces, 1)
        # addcmul(a, b, c) is a + b · c, in one pass over the memory.
        torch.addcmul(self._offset, inputs, scales.reciprocal(), out=inputs)
        product = self._multiply(inputs.view(torch.int32).to(torch.uint8))
        return torch.addcmul(self._bias, product, scales, out=product)

    def _multiply(self, quantised_inputs: Tensor) -> Tensor:
        """Return s[o] · Σᵢ (xq[p, i] - 128) · Wq[o, i]."""
        product = self._kernel(quantised_inputs)
        if self._excess is not None:
            product.add_(self._excess(quantised_inputs))
        return product


class Smoothing:
    """Per-channel smoothing, as in SmoothQuant (Xiao et al., 2023) with a strength of 0.5.

    A few channels of a transformer's states are far larger than the others, and would take up a
    piece's whole scale. So each channel i is centred and shrunk, and the weights make up for it:

        c[i] = mean(x[:, i])        f[i] = √(std(x[:, i]) / std(W[:, i]))

        x' = (x - c) / f            W' = W · f            b' = b + W c

    Then x' W'ᵀ + b' = x Wᵀ + b. SmoothQuant itself takes maxima for f, and does not centre.
    """

    def __init__(self, weight: Tensor, sample: Tensor) -> None:
        self._centres = sample.mean(0)
        input_deviations = (sample - self._centres).std(0)
        weight_deviations = weight.std(0).clamp(_LEAST_DEVIATION)
        self._factors = (input_deviations / weight_deviations).clamp(_LEAST_DEVIATION).sqrt()
        self._shifts = -self._centres / self._factors
        self._gains = 1 / self._factors

    def compensate(self, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """Return W' and b'."""
        return weight * self._factors, bias + weight @ self._centres

    def __call__(self, inputs: Tensor) -> Tensor:
        """Return x', as a new tensor."""
        return torch.addcmul(self._shifts, inputs, self._gains)


class Int8Kernel:
    """oneDNN's product of bytes with int8 weights: s[o] · Σᵢ (xq[p, i] - 128) · Wq[o, i]."""

    def __init__(self, quantised_weights: Tensor, scales: Tensor) -> None:
        """Take Wq as whole numbers of shape (outputs, inputs), and s of shape (outputs,)."""
        self._packed = torch.ops.onednn.qlinear_prepack(quantised_weights.to(torch.int8), None)
        self._scales = scales
        self._zero_points = torch.zeros(len(quantised_weights), dtype=torch.int64)

    def __call__(self, quantised_inputs: Tensor) -> Tensor:
        """Map uint8 of shape (pieces, inputs) to float32 of shape (pieces, outputs)."""
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            quantised_inputs,
            1.0,  # the inputs' scale: the kernel takes only one, so the caller applies t
            _ZERO_POINT,
            self._packed,
            self._scales,
            self._zero_points,
            None,  # bias
            1.0,  # the output's scale
            0,  # the output's zero point
            torch.float32,
            "none",  # no activation follows,
            (),  # so it has no arguments
            "",  # and no algorithm
        )
        return product


class _ExcessProduct:
    """The product with the parts of the weights that would overflow the kernel.

    About one weight in a hundred has such a part, so this is a sparse product.
    """

    def __init__(self, excess: Tensor, scales: Tensor) -> None:
        """Keep `excess`, of shape (outputs, pairs), as compressed sparse rows."""
        outputs, pairs = excess.nonzero().T.contiguous()
        self._pairs = pairs
        self._row_starts = torch.searchsorted(outputs, torch.arange(len(excess)))
        self._weights = excess[outputs, pairs] * scales[outputs]

    def __call__(self, quantised_inputs: Tensor) -> Tensor:
        """Return what the kernel's product lacks, of shape (pieces, outputs)."""
        firsts = quantised_inputs[:, _FIRST_OF_EACH_PAIR]
        channels = firsts.T.contiguous().float().sub_(_ZERO_POINT)  # (pairs, pieces)
        # A weighted sum of chosen rows for each output, which is faster than torch.sparse's.
        sums = embedding_bag(
            self._pairs, channels, self._row_starts, mode="sum", per_sample_weights=self._weights
        )
        return sums.T.contiguous()


def _excess_of_pairs(quantised_weights: Tensor) -> Tensor:
    """Return by how much each two neighbouring weights pass the safe sum: (outputs, pairs)."""
    sums = quantised_weights[:, _FIRST_OF_EACH_PAIR] + quantised_weights[:, _SECOND_OF_EACH_PAIR]
    return sums - sums.clamp(-_LARGEST_SAFE_PAIR, _LARGEST_SAFE_PAIR)


@cache
def _pairs_can_overflow() -> bool:
    """Tell whether oneDNN adds each two neighbouring products in 16 bits, as without VNNI."""
    return not (has_vnni() and _multiplies_exactly(_LARGEST_INT8))


def _multiplies_exactly(weight: int) -> bool:
    """Try the kernel on the largest input. It is private to torch, so it may change."""
    shape = (_PROBE_SIZE, _PROBE_SIZE)
    inputs = torch.full(shape, _LARGEST_BYTE, dtype=torch.uint8)
    exact_sum = (_LARGEST_BYTE - _ZERO_POINT) * weight * _PROBE_SIZE
    try:
        kernel = Int8Kernel(torch.full(shape, weight), scales=torch.ones(_PROBE_SIZE))
        return torch.equal(kernel(inputs), torch.full(shape, float(exact_sum)))
    except (AttributeError, RuntimeError, TypeError):
        return False


def _has_old_gpu() -> bool:
    """Tell whether a working GPU lacks bfloat16. Only old ones are probed, which takes memory."""
    return any(
        torch.cuda.get_device_capability(number) < _FIRST_WITH_BFLOAT16 and is_working(number)
        for number in range(torch.cuda.device_count())
    )
