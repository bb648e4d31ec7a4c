"""What a `Store` and its views share."""

from pathlib import Path

from polyseme.errors import require_choice
from polyseme.progress import Progress
from polyseme.store.manifest import parse_manifest, read_manifest_bytes
from polyseme.store.snapshot import Snapshot
from polyseme.types import DEVICES, Device


class Handle:
    def __init__(self, root: Path, device: Device, progress: bool) -> None:
        require_choice("device", device, DEVICES)
        self.root, self.device, self.progress = root, device, Progress(progress)
        self._latest: tuple[bytes, Snapshot] | None = None

    def snapshot(self) -> Snapshot:
        """The newest commit. Each call of the API takes one, and sees nothing else."""
        content, latest = read_manifest_bytes(self.root), self._latest
        if latest is None or latest[0] != content:
            latest = self._latest = content, Snapshot(self.root, parse_manifest(self.root, content))
        return latest[1]
