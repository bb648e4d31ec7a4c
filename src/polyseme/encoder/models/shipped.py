"""The tuned models in the package, and the names of models and their revisions.

`polyseme:fast` stands for a version, such as `polyseme:fast-en-1`, and a store records the version.
"""

from pathlib import Path

from polyseme.errors import ModelError, listing

ENGLISH_MODEL = "google-bert/bert-base-uncased"
MULTILINGUAL_MODEL = "FacebookAI/xlm-roberta-base"


def small_model(language: str) -> str:
    """Return a quick sentence model, which reads definitions and is the usual base for training."""
    if language == "en":
        return "sentence-transformers/all-MiniLM-L6-v2"
    return "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def spellings(name: str) -> list[str]:
    """Return a model's names on the hub, the full one first.

    BERT base and XLM-R base also have a short name, without their owner.
    """
    for full in (ENGLISH_MODEL, MULTILINGUAL_MODEL):
        _owner, short = full.split("/")
        if name.lower() in (full.lower(), short):
            return list(dict.fromkeys([full, short, name]))
    return [name]


def full_name(name: str) -> str:
    """Return the one spelling by which a model's names can be compared."""
    return spellings(name)[0]


def split_revision(model: str) -> tuple[str, str | None]:
    """Read `NAME@REVISION`, or a name alone. No name on the hub has an @."""
    name, _, revision = model.partition("@")
    return name, revision or None


FAST = "polyseme:fast"
ACCURATE = "polyseme:accurate"
LARGE = "polyseme:large"
WEIGHTS_FOLDER = Path(__file__).with_name("weights")

_PREFIX = "polyseme:"

# What each short name means for a new store: in English, and in any other language.
VERSIONS = {
    FAST: ("polyseme:fast-en-1", "polyseme:fast-multilingual-1"),
    ACCURATE: ("polyseme:accurate-en-2", "polyseme:accurate-multilingual-1"),
    LARGE: ("polyseme:large-1", "polyseme:large-1"),
}

# The digest of each version's files. Stores depend on them, so no entry may change or go.
REVISIONS = {
    "polyseme:accurate-en-1": (
        "sha256:b156735049c3e339beef5643ecd52618cc68e61ed9f7738b071585643ed1bafb"
    ),
    "polyseme:accurate-en-2": (
        "sha256:0bb7fdbb810a0efa3e5de8dbbf346644730aedf01b63908c20dca7ef7ee53fd3"
    ),
    "polyseme:accurate-multilingual-1": (
        "sha256:75dd6ea79f6027a89f461b1d886e5e83935e98c61a61296e201c062ddcbf70a4"
    ),
    "polyseme:fast-en-1": (
        "sha256:7fc8fc6b7ead5d0a4683d25c8fbd785670115e617175d57ae229cd54054eb9ec"
    ),
    "polyseme:fast-multilingual-1": (
        "sha256:5625e989391b9c30c8cf14039d1a9855c075ea4e8f626bfd8bd006f01a755492"
    ),
    "polyseme:large-1": "sha256:876328a0d52b13ce9018dbeb633874ff30e22d5c462244f8c79b549e53e1d202",
}


def is_shipped(model: str) -> bool:
    """Tell whether a name is of the kind that shipped models have."""
    return model.startswith(_PREFIX)


def version_for(model: str, language: str) -> str:
    """Return the version that a shipped model's short name means, and any other name as it is."""
    english, other = VERSIONS.get(model, (model, model))
    return english if language == "en" else other


def is_version_of(short_name: str, model: str) -> bool:
    """Tell whether `model` is one of the versions that `short_name` can mean."""
    return short_name in VERSIONS and model.startswith(f"{short_name}-")


def path_of(model: str) -> Path:
    """Return where the files of a model that is not on the hub are."""
    if not is_shipped(model):
        return Path(model)
    if model not in REVISIONS:
        raise ModelError(
            f"This version of Polyseme has no model {model}. It has {listing(VERSIONS)}, or "
            f"exactly: {listing(REVISIONS, len(REVISIONS))}. A store that names another needs a "
            "later version."
        )
    return WEIGHTS_FOLDER / model.removeprefix(_PREFIX)
