"""Frozen linear layers that multiply in int8, forwards and backwards.

Only adapters learn, so these layers need no gradient for their weights. Once torch.compile has
fused the quantising, a step is three times as fast as in float32 on a processor with VNNI.
"""

import torch
from torch import Tensor, nn

from polyseme.encoder.transformer.int8 import Smoothing

_LARGEST_INT8 = 127
_LEAST_SCALE = 1e-20


class FrozenInt8Linear(nn.Linear):
    """Stands in for a linear layer. It is one, so that peft will put an adapter beside it."""

    def __init__(self, layer: nn.Linear, sample: Tensor | None) -> None:
        """Given a `sample` of the layer's inputs, smooth their outlier channels."""
        super().__init__(layer.in_features, layer.out_features, device="meta")
        self.weight = layer.weight
        self.bias = layer.bias
        weight = layer.weight.data
        self._bias = layer.bias.data
        self._transposed = _quantised(weight.T.contiguous())
        self._smoothing = None
        if sample is not None:
            self._smoothing = Smoothing(weight, sample)
            weight, self._bias = self._smoothing.compensate(weight, self._bias)
        self._weights = _quantised(weight)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        smoothed = self._smoothing(rows.detach()) if self._smoothing else rows.detach()
        product = _Int8Product.apply(rows, smoothed, *self._weights, *self._transposed)
        return product.unflatten(0, inputs.shape[:-1]) + self._bias


class _Int8Product(torch.autograd.Function):
    """The product of the smoothed inputs, with a gradient for the inputs as they were."""

    @staticmethod
    def forward(context, _inputs, smoothed, weights, scales, transposed, transposed_scales):
        context.save_for_backward(transposed, transposed_scales)
        return _multiply(smoothed, weights, scales)

    @staticmethod
    def backward(context, gradient):
        return _multiply(gradient, *context.saved_tensors), None, None, None, None, None


def _multiply(inputs: Tensor, weights: Tensor, weight_scales: Tensor) -> Tensor:
    quantised, scales = _quantised(inputs)
    return torch._int_mm(quantised, weights.T) * scales * weight_scales.T


def _quantised(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Return a matrix in int8, and a scale for each row."""
    scales = matrix.abs().amax(1, keepdim=True).clamp(min=_LEAST_SCALE) / _LARGEST_INT8
    return (matrix * scales.reciprocal()).round().to(torch.int8), scales
