"""Files of models on the Hugging Face hub. What the cache holds is used without a request."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path

from huggingface_hub import (
    constants,
    errors,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)

from polyseme.errors import ModelError, first_line, listing

log = logging.getLogger(__name__)

_CONFIG = "config.json"
_LOG_IN = "run `hf auth login`"


def is_cached(name: str, revision: str | None) -> bool:
    """Tell whether the cache has at least the config of a model's revision."""
    with _explaining_errors(name, revision):
        return isinstance(try_to_load_from_cache(name, _CONFIG, revision=revision), str)


def snapshot_folder(name: str, revision: str | None) -> Path:
    """Return a revision's folder in the cache, which is named for its commit and has its config."""
    with _explaining_errors(name, revision):
        cached = try_to_load_from_cache(name, _CONFIG, revision=revision)
        if isinstance(cached, str):
            return Path(cached).parent
        try:
            require_access(name, revision)
        except ModelError as error:
            raise ModelError(f"{error}{_offer_cached_revisions(name)}") from error
        return Path(hf_hub_download(name, _CONFIG, revision=revision)).parent


def fetch_tokenizer(name: str, folder: Path) -> None:
    """Complete a snapshot's tokenizer. Without its settings it would load, and split otherwise."""
    is_complete = fetch_optional(name, folder, ["tokenizer_config.json", "tokenizer.json"])
    if is_complete and not (folder / "tokenizer.json").exists():
        fetch_optional(name, folder, ["added_tokens.json"])


def fetch_optional(name: str, folder: Path, files: Sequence[str]) -> bool:
    """Fetch those of `files` that the model has. Return False if the hub could not be asked.

    The cache also remembers the files that a model lacks, so each is asked for only once.
    """
    commit = folder.name
    unknown = [
        file for file in files if try_to_load_from_cache(name, file, revision=commit) is None
    ]
    if not unknown or _is_whole_repository(folder):
        return True
    try:
        require_access(name, commit)
    except ModelError:
        if not _has_weights(folder):
            raise
        log.warning("Can't ask the hub whether %s has %s. Going on without.", name, unknown[0])
        return False
    for file in unknown:
        with _explaining_errors(name, commit), suppress(errors.RemoteEntryNotFoundError):
            hf_hub_download(name, file, revision=commit)
    return True


def require_access(name: str, revision: str | None) -> None:
    """Raise unless the hub answers one request for the model.

    A download would retry for minutes, and then hide the cause.
    """
    with _explaining_errors(name, revision):
        url = hf_hub_url(name, _CONFIG, revision=revision)
        get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)


@contextmanager
def no_telemetry() -> Iterator[None]:
    """Stop the one request that the hub's client makes even as it reads only the cache."""
    was_disabled = constants.HF_HUB_DISABLE_TELEMETRY
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = was_disabled


def _offer_cached_revisions(name: str) -> str:
    """Return a sentence that lists the revisions fetched for other stores, if there are any."""
    repository = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    snapshots = [folder for folder in repository.glob("snapshots/*") if _has_weights(folder)]
    if not snapshots:
        return ""
    pinned_names = sorted(f"{name}@{folder.name}" for folder in snapshots)
    return f" Already downloaded: {listing(pinned_names)}."


def _has_weights(folder: Path) -> bool:
    return any(folder.glob("*.safetensors")) or any(folder.glob("*.bin"))


def _is_whole_repository(folder: Path) -> bool:
    """Tell whether a snapshot has every file, so that one that it lacks does not exist."""
    # Only `hf download` brings .gitattributes, and the weights are the last to arrive.
    return (folder / ".gitattributes").exists() and _has_weights(folder)


@contextmanager
def _explaining_errors(name: str, revision: str | None) -> Iterator[None]:
    """Turn the errors of the hub's client into a `ModelError` that names cause and remedy."""
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # the hub's client has no common base class for its errors
        raise ModelError(_explanation(error, name, revision)) from error


def _explanation(error: BaseException, name: str, revision: str | None) -> str:
    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__  # a download wraps what really happened
    status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
    if isinstance(error, errors.GatedRepoError):
        return f"The model {name} is gated. Ask for access on its page on the hub, and {_LOG_IN}."
    if isinstance(error, errors.RevisionNotFoundError):
        return f"The model {name} has no revision {revision!r}. Give a commit, branch or tag."
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return f"{name} has no {_CONFIG}, so it is not a transformers model. Choose another."
    is_unknown_name = isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError)
    if is_unknown_name or status == HTTPStatus.NOT_FOUND:
        return (
            f"Can't find the model {name!r}. Give a folder with a model's files, or the name of "
            f"a model on huggingface.co. If it is private, {_LOG_IN}."
        )
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return (
            f"The hub refuses access to {name} (HTTP {status}). Check that no proxy blocks it, "
            f"and {_LOG_IN} with a token that may read it."
        )
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return f"The hub has had too many requests to give {name}. Wait a while, or {_LOG_IN}."
    if status:
        return f"The hub is out of order (HTTP {status}), so it can't give {name}. Try again later."
    if isinstance(error, errors.OfflineModeIsEnabled):
        return f"{name} is not fully downloaded, and HF_HUB_OFFLINE is set. Unset it for one run."
    if isinstance(error, OSError) and error.errno:
        return f"Can't save {name} in {constants.HF_HUB_CACHE}: {error.strerror}. HF_HOME moves it."
    return (
        f"Can't reach the hub ({first_line(error)}), and {name} is not fully downloaded. Connect "
        "for one run, or give a folder with the model's files."
    )
