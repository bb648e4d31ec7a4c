"""What a `Store` and its views share."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from polyseme.encoder.batching import Batcher
from polyseme.errors import StoreError
from polyseme.errors.checks import require_choice
from polyseme.query.gpu import searching_on
from polyseme.runtime.progress import Progress
from polyseme.store.manifest import Manifest, parse_manifest, read_manifest_bytes
from polyseme.store.snapshot import Snapshot
from polyseme.types import DEVICES, Device, EncoderSpec


class StoreHandle:
    def __init__(self, root: Path, device: Device, progress: bool) -> None:
        require_choice("device", device, DEVICES)
        self.root, self.device, self.progress = root, device, Progress(progress)
        self.chosen: EncoderSpec | None = None  # confirmed, but recorded only with a success
        self.batcher = Batcher()
        self._latest: tuple[bytes, Snapshot] | None = None

    def snapshot(self) -> Snapshot:
        """The newest commit. Each call of the API takes one, and sees nothing else."""
        content, latest = read_manifest_bytes(self.root), self._latest
        if latest is None or latest[0] != content:
            latest = self._latest = (
                content,
                Snapshot(self.root, self.with_choices(parse_manifest(self.root, content))),
            )
        return latest[1]

    def with_choices(self, manifest: Manifest) -> Manifest:
        """Apply a model's new place, and a precision if the store has none yet."""
        if self.chosen is None:
            return manifest
        stored = manifest.encoder.precision
        precision = self.chosen.precision if stored == "auto" else stored
        return replace(
            manifest,
            encoder=replace(manifest.encoder, model=self.chosen.model, precision=precision),
        )

    def choose(self, spec: EncoderSpec) -> None:
        self.chosen, self._latest = spec, None


class _HasHandle(Protocol):
    _handle: StoreHandle


_ATTEMPTS = 5
Owner = TypeVar("Owner", bound=_HasHandle)
Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def reads(
    method: Callable[Concatenate[Owner, Arguments], Answer],
) -> Callable[Concatenate[Owner, Arguments], Answer]:
    """Search on the store's device, and start again if a writer deletes a part meanwhile."""

    @wraps(method)
    def call(self: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        handle = self._handle
        given, named = [*map(_repeatable, args)], {k: _repeatable(v) for k, v in kwargs.items()}
        for _ in range(_ATTEMPTS):
            generation = handle.snapshot().manifest.generation
            try:
                # A cluster's workers look for GPUs of their own.
                with searching_on("cpu" if named.get("scheduler") else handle.device):
                    return method(self, *given, **named)
            except StoreError as error:
                if handle.snapshot().manifest.generation == generation:
                    raise
                cause = error
        raise StoreError(
            f"{handle.root} keeps changing under this command. Run it again once the writer ends."
        ) from cause

    return call


def _repeatable(argument: Any) -> Any:
    return list(argument) if isinstance(argument, Iterator) else argument
