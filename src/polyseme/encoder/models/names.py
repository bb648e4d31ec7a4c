"""The names of the default models, and how a revision is written."""

ENGLISH_MODEL = "google-bert/bert-base-uncased"
MULTILINGUAL_MODEL = "FacebookAI/xlm-roberta-base"


def spellings(name: str) -> list[str]:
    """A model's names on the hub, the full one first. The default models also have short ones."""
    for full in (ENGLISH_MODEL, MULTILINGUAL_MODEL):
        short = full.partition("/")[2]
        if name.lower() in (full.lower(), short):
            return list(dict.fromkeys([full, short, name]))
    return [name]


def full_name(name: str) -> str:
    return spellings(name)[0]


def split_revision(model: str) -> tuple[str, str | None]:
    """Read `NAME@REVISION`. No name on the hub has an @."""
    name, _, revision = model.partition("@")
    return name, revision or None
