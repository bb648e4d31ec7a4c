"""Temporary folders that last as long as something refers to them."""

import shutil
import tempfile
import weakref
from pathlib import Path

_in_use = weakref.WeakSet["TemporaryFolder"]()


class TemporaryFolder:
    """A new folder, which goes with this object or the process. A pickled copy only names it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="polyseme-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        _in_use.add(self)


def delete_temporary_folders() -> None:
    """Delete them all, in a process that is about to end without Python's own cleaning up."""
    for folder in list(_in_use):
        shutil.rmtree(folder.path, ignore_errors=True)
