"""Text and spans in, vectors out. torch is imported only when a model is loaded.

`spec` turns a user's choices into an `EncoderSpec`, with the help of `models`, and `factory`
loads the `Encoder` for it, from `transformer` or `recurrent`. Both kinds cut texts into `windows`,
run those in batches, and average the states of each target's pieces.
"""
