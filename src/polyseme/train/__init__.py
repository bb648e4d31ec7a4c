"""Tuning an encoder for meaning. `job` runs the steps in order, and is the place to start reading.

`examples` reads the inputs, and finds the senses that each usage is to be told from. `fitting` has
the losses, and trains the `network` and its heads on them. Most of these import torch, so the
API loads them only to train.
"""
