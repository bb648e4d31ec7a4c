"""The names of the default models, and how a revision is written."""

ENGLISH_MODEL = "google-bert/bert-base-uncased"
MULTILINGUAL_MODEL = "FacebookAI/xlm-roberta-base"


def small_model(language: str) -> str:
    """Return a quick sentence model, which reads definitions and is the usual base for training."""
    if language == "en":
        return "sentence-transformers/all-MiniLM-L6-v2"
    return "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def spellings(name: str) -> list[str]:
    """Return a model's names on the hub, the full one first.

    The default models also have a short name, without their owner.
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
