"""Sense masks as a view. `masking.py` makes them, with the solvers in `swt_solvers.py`."""

from dataclasses import replace

import numpy as np

from polyseme.compress.fitting import FitContext, Fitted
from polyseme.compress.masking import mask_spec, trainable_senses, weigh_senses
from polyseme.compress.methods import SWT, method_name
from polyseme.errors import InputError


def fit(method: SWT, name: str, context: FitContext) -> Fitted:
    """Train a mask for every sense that has at least two labelled usages."""
    snapshot = context.full.snapshot
    senses = trainable_senses(context.full, snapshot.vocabulary.words())
    if not senses:
        raise InputError("No sense has two usages, so there is nothing to train masks on.")
    weights = weigh_senses(context.full, senses, method, context.progress, context.executor)
    masks = weights.masks(method)
    spec = mask_spec(name, method_name(method), masks, weights, len(snapshot))

    warning = None
    if method.threshold is not None and spec.axes < context.full_axes / 2:
        low, median = np.percentile(weights.weights, [5, 50])
        warning = (
            f"That threshold masks most axes. {low:.2g} would mask 5% of them, "
            f"and {median:.2g} half."
        )
    return Fitted(replace(spec, threshold=method.threshold), masks=masks, warning=warning)
