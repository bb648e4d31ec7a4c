"""Tuning an encoder for meaning. `job` runs the steps in order, and is the place to start reading.

`examples` reads the inputs, and `inventory` finds the senses that each usage is to be told from.
`fitting` trains the `network` and its `heads` on the `objectives`, and `workspace` keeps what a
stopped run resumes from. Most of these import torch, so the API loads them only to train.
"""
