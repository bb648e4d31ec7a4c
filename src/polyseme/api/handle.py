"""What a `Store` and its views share, and how they read while another process writes."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import wraps
from pathlib import Path
from threading import Lock
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

import numpy as np
from cachetools import LRUCache

from polyseme.encoder.base import Batcher, Encoded
from polyseme.encoder.factory import load_encoder
from polyseme.encoder.spec import Choices
from polyseme.errors import StoreError
from polyseme.query.gpu import searching_on
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import checkpoint
from polyseme.store.manifest import Manifest, has_manifest, parse_manifest, read_manifest_bytes
from polyseme.store.snapshot import Snapshot
from polyseme.types import Device, EncoderSpec, Target

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
Owner = TypeVar("Owner")  # a `Store`, a `View`, or their handle itself

_ATTEMPTS = 5
_FEW_TARGETS = 100
_DEFINITIONS_KEPT = 30_000  # which is 100 MB at 768 axes


class LeftOpen(NamedTuple):
    """What the maker of a new store said. Its first input decides the rest."""

    choices: Choices
    language: str | None


class StoreHandle:
    """An open store: where it is, how to run its work, and its latest snapshot.

    Attributes:
        root: The store's folder.
        device: Where to encode and search.
        progress: Where to report progress.
        batcher: Joins the sentences that several threads encode at the same time.
        may_write: Whether a query may keep in the store what it encodes.
        most_seconds: How long a query may take to encode what it lacks.
        left_open: Set if the store was made through this handle, until it has had usages.
    """

    def __init__(self, root: Path, device: Device, progress: bool) -> None:
        self.root = root
        self.device = device
        self.progress = Progress(progress)
        self.batcher = Batcher()
        self.may_write = True
        self.most_seconds = math.inf
        self.left_open: LeftOpen | None = None
        self._chosen: EncoderSpec | None = None
        self._definitions = LRUCache[tuple[EncoderSpec, Target], Any](_DEFINITIONS_KEPT)
        self._lock = Lock()
        # The manifest's bytes and their snapshot, in one value since threads share it.
        self._latest: tuple[bytes, Snapshot] | None = None

    def for_serving(self, most_seconds: float) -> "StoreHandle":
        """Return a handle whose queries never write, and encode only for so long."""
        served = copy(self)
        served.may_write = False
        served.most_seconds = most_seconds
        served._latest = None  # whose snapshot would share what is encoded aside
        return served

    def snapshot(self) -> Snapshot:
        """Return the newest commit. Each call of the API takes one, and sees nothing else."""
        latest = self._latest
        if latest and has_manifest(self.root, latest[0]):
            return latest[1]
        content = read_manifest_bytes(self.root)
        manifest = self.with_choices(parse_manifest(self.root, content))
        snapshot = latest[1].followed_by(manifest) if latest else Snapshot(self.root, manifest)
        snapshot.keep_warm()
        self._latest = (content, snapshot)
        return snapshot

    def encode(self, spec: EncoderSpec, targets: Sequence[Target]) -> Encoded:
        """Encode a few targets together with other threads', or many with a progress bar."""
        encoder = load_encoder(spec, self.device)
        if len(targets) <= _FEW_TARGETS:
            return self.batcher.encode(encoder, targets)
        with self.progress.bar("Encoding", len(targets)) as advance:

            def after_batch(count: int) -> None:
                checkpoint()
                advance(count)

            return encoder.encode(targets, after_batch)

    def encode_definitions(self, spec: EncoderSpec, targets: Sequence[Target]) -> Encoded:
        """Do the same for a dictionary's texts, but only for those that were not lately encoded."""
        with self._lock:
            known: Any = {target: self._definitions.get((spec, target)) for target in targets}
        if new := [target for target in known if not known[target]]:
            encoded = self.encode(spec, new)
            with self._lock:
                for target, vector, found in zip(new, *encoded, strict=True):
                    # A copy, or one row would keep its whole batch alive.
                    known[target] = self._definitions[spec, target] = vector.copy(), found
        return Encoded(*map(np.array, zip(*map(known.get, targets), strict=True)))

    def choose(self, spec: EncoderSpec) -> None:
        """Use this encoder from now on. The store records it only with a write that succeeds."""
        self._chosen = spec
        self._latest = None

    def with_choices(self, manifest: Manifest) -> Manifest:
        """Apply the chosen model's new place, and its precision if the store has none yet."""
        if self._chosen is None:
            return manifest
        encoder = replace(manifest.encoder, model=self._chosen.model)
        if encoder.precision == "auto":
            encoder = replace(encoder, precision=self._chosen.precision)
        return replace(manifest, encoder=encoder)


def restarts(
    read: Callable[Concatenate[Owner, Arguments], Answer],
) -> Callable[Concatenate[Owner, Arguments], Answer]:
    """Make a call start again if a writer deletes a part while it reads.

    Its arguments may be used several times, so none may be an iterator.
    """

    @wraps(read)
    def call(owner: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        handle = _handle_of(owner)
        for _ in range(_ATTEMPTS):
            generation = handle.snapshot().manifest.generation
            try:
                return read(owner, *args, **kwargs)
            except StoreError as error:
                if handle.snapshot().manifest.generation == generation:
                    raise  # nobody has written, so the store itself is at fault
                cause = error
        raise StoreError(
            f"{handle.root} keeps changing under this command. Run it again once the writer ends."
        ) from cause

    return call


def reads(
    read: Callable[Concatenate[Owner, Arguments], Answer],
) -> Callable[Concatenate[Owner, Arguments], Answer]:
    """Make a call search on the store's device, and start again as `restarts` does."""

    @wraps(read)
    def call(owner: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        handle = _handle_of(owner)
        with searching_on(handle.device):
            return read(owner, *args, **kwargs)

    return restarts(call)


def _handle_of(owner: Any) -> StoreHandle:
    return owner if isinstance(owner, StoreHandle) else owner._handle
