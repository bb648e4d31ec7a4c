"""Encoding with a transformers model: padded in floating point, or packed in int8."""
