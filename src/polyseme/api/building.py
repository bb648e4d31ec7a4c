"""The work behind the methods that make a store, label it and add views."""

from pathlib import Path

from polyseme.api.arguments import as_language
from polyseme.api.handle import StoreHandle
from polyseme.compress.methods import Method
from polyseme.compress.views import make_view
from polyseme.encoder.models.shipped import ACCURATE, FAST
from polyseme.encoder.spec import Choices, confirm_spec, new_spec
from polyseme.errors import option
from polyseme.results.store import LabelCount
from polyseme.runtime.executor import connect
from polyseme.store.annotations import set_labels
from polyseme.store.writer import create_store, is_vacant, writing
from polyseme.types import Labels


def create_or_confirm(
    handle: StoreHandle, root: Path, choices: Choices, language: str, exist_ok: bool
) -> None:
    """Make an empty store or, with `exist_ok`, check that the one there has this encoder.

    `root` is the handle's folder as the user wrote it, for messages.
    """
    language = as_language(language)
    if not exist_ok or is_vacant(root):
        create_store(root, new_spec(language, choices), language)
        if choices.model is None:
            handle.progress.say(
                f"The default model is not tuned. For a new store, {option('model', ACCURATE)} "
                f"tells senses apart better, and {FAST} is several times as fast."
            )
    handle.choose(confirm_spec(handle.snapshot().manifest.encoder, choices))


def label_usages(handle: StoreHandle, labels: Labels, corpus: str | None) -> LabelCount:
    """Set all of the senses, or none."""
    with writing(handle.root) as writer:
        return set_labels(writer, labels, corpus)


def add_view(
    handle: StoreHandle,
    method: Method,
    name: str | None,
    workers: int | None,
    scheduler: str | None,
) -> str:
    """Fit the method, save the result as a view, and return the view's name."""
    with writing(handle.root) as writer, connect(handle.root, workers, scheduler) as executor:
        return make_view(writer, method, name, handle.progress, executor)
