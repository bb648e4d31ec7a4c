"""What a `Store` and its views share."""

from dataclasses import replace
from pathlib import Path

from polyseme.errors import require_choice
from polyseme.progress import Progress
from polyseme.store.manifest import Manifest, parse_manifest, read_manifest_bytes
from polyseme.store.snapshot import Snapshot
from polyseme.types import DEVICES, Device, EncoderSpec


class Handle:
    def __init__(self, root: Path, device: Device, progress: bool) -> None:
        require_choice("device", device, DEVICES)
        self.root, self.device, self.progress = root, device, Progress(progress)
        self.chosen: EncoderSpec | None = None  # confirmed, but recorded only with a success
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
