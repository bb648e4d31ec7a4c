"""Tuning an encoder."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from polyseme.api.arguments import as_dialect, as_dictionary
from polyseme.api.given_inputs import GivenDictionary
from polyseme.checks import (
    CountOrZero,
    File,
    Files,
    Location,
    as_list,
    checked,
)
from polyseme.compress.sense_axes import (
    bundled_axes,
    bundled_tower,
    has_bundled_axes,
    has_bundled_tower,
)
from polyseme.encoder.models.locating import AXES_FILE, family_of, locate, read_record, tuned_file
from polyseme.encoder.models.shipped import ACCURATE, small_model, version_for
from polyseme.encoder.spec import Choices, Layers, new_spec
from polyseme.errors import InputError, ModelError, at_most_one, option
from polyseme.readers.dictionaries import Dictionary
from polyseme.readers.dictionaries.wordnet import find_wordnet
from polyseme.results.store import Training
from polyseme.runtime.progress import Progress
from polyseme.train.examples import (
    FEWEST_EXAMPLES,
    Examples,
    Inventory,
    read_training_examples,
    take_inventory,
)
from polyseme.types import DEFAULT_LANGUAGE, Device, EncoderSpec

if TYPE_CHECKING:
    from polyseme.train.job import Teacher

log = logging.getLogger(__name__)

# The learning rate for a model of this width. A wider one needs a lower one.
_LEARNING_RATE = 3e-4
_NARROW_WIDTH = 384
_SHARE_FOR_PAIRS = 0.2  # at the whole rate, WiC's pairs made a model worse


@checked
def train_encoder(
    out: File,
    *inputs: Files,
    model: Location | None = None,
    layers: Layers | None = None,
    teacher: Location | None = None,
    dictionary: GivenDictionary | None = None,
    wordnet: File | None = None,
    epochs: CountOrZero = 2,
    learning_rate: Annotated[float, Field(gt=0, lt=1)] | None = None,
    seed: Annotated[CountOrZero, Field(lt=2**64)] = 0,
    language: str = DEFAULT_LANGUAGE,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    device: Device = "auto",
    progress: bool = True,
) -> Training:
    """Fine-tune a transformers model to tell senses apart, and save it with its sense axes.

    About 5% of the examples are held out to score the run. If it is stopped, the same call resumes
    it from a checkpoint that is at most a few minutes old.

    Args:
        out: A new folder for the model. It then works as the `model` of a store.
        *inputs: Files or folders of labelled usages, as `Store.index` reads them, or files of
            word-in-context pairs. With a `teacher`, usages need no labels.
        model: The model to start from. By default it is a MiniLM for the `language`. A tuned
            model keeps its axes and its tower, and is its own teacher if there is no other.
        layers: The layers whose mean is trained. By default it is the last, or a tuned model's own.
        teacher: A model with sense axes of its own, whose answers the new one learns to give.
        dictionary: As for `Store.tag`, with a definition of each sense that the labels have.
        wordnet: WordNet's folder or zip file, for labels that are its sense keys.
        epochs: How many passes to make over the examples. With 0, the model itself stays as it
            is, and only gets sense axes.
        learning_rate: The highest learning rate of the model's layers. By default it is 3e-4 for
            a model of width 384, and a quarter of that for one twice as wide. Pairs take a fifth.
        seed: Fixes the random choices.
        language: The code of the inputs' language.
        columns: The tables' own names for our columns, as for `Store.index`.
        encoding: The text encoding of the inputs, as for `Store.index`.
        device: Where to train.
        progress: Show progress and scores on standard error.

    Returns:
        The held-out score before tuning and after each epoch.

    Raises:
        InputError: If the labels are too few, a sense has no definition, `out` is in use, or a
            checkpoint there is damaged or of another run.
        ModelError: If a model can't be loaded, or the teacher has no sense axes.

    Example:
        ```python
        train_encoder("tuned", "semcor3.0", wordnet="WordNet-3.0/dict")
        store = Store.create("letters.polyseme", model="tuned")
        ```
    """
    from polyseme.train.job import TrainingJob, require_vacant

    at_most_one(dictionary=dictionary, wordnet=wordnet)
    dialect = as_dialect(language, columns, encoding)
    language = dialect.language
    require_vacant(Path(out))
    base = _base(str(model or small_model(language)), layers, language)
    chosen_teacher = _own_teacher(base) if teacher is None else _teacher(str(teacher), language)
    paths = [path for given in inputs for path in as_list(given)]
    examples = read_training_examples(paths, dialect, keep_unlabelled=teacher is not None)
    definitions = None  # a WordNet that happens to be installed may know nothing of the labels
    if dictionary or wordnet:
        opened = find_wordnet(Path(wordnet)) if wordnet else None
        definitions = as_dictionary(dictionary, opened, language)
    job = TrainingJob(
        base=base,
        examples=examples,
        inventory=_inventory(examples, definitions, has_teacher=teacher is not None),
        teacher=chosen_teacher,
        language=language,
        epochs=epochs,
        learning_rate=learning_rate or _default_learning_rate(base, examples),
        seed=seed,
        device=device,
        progress=Progress(progress),
    )
    return job.run(Path(out))


def _base(name: str, layers: Layers | None, language: str) -> EncoderSpec:
    from polyseme.encoder.transformer.loading import read_config

    name = version_for(name, language)
    model = locate(name)
    if family_of(model.name) != "transformers":
        raise ModelError(f"Only transformers models can be trained, and {name} is none.")
    if layers is None and not read_record(model.folder):
        layers = model.depth
    base = new_spec(language, Choices(model=name, layers=layers, pooling="span"))
    if read_config(base).is_encoder_decoder:
        raise ModelError(f"{name} has a decoder, and only an encoder by itself can be trained.")
    return base


def _default_learning_rate(base: EncoderSpec, examples: Examples) -> float:
    for_the_width = _LEARNING_RATE * min(1, _NARROW_WIDTH / base.axes) ** 2
    return for_the_width * _SHARE_FOR_PAIRS if examples.same else for_the_width


def _teacher(name: str, language: str) -> "Teacher":
    encoder = new_spec(language, Choices(model=name))
    if not has_bundled_axes(encoder):
        raise ModelError(
            f"The teacher {name} has no sense axes to teach. Take {ACCURATE}, or "
            f"first train this one with {option('epochs', '0')}."
        )
    return _as_teacher(encoder)


def _own_teacher(base: EncoderSpec) -> "Teacher | None":
    """Return a tuned base as its own teacher, so that it keeps its axes and its tower."""
    if not tuned_file(base, AXES_FILE):
        return None
    if not has_bundled_axes(base):
        log.warning("%s has sense axes for other layers, so new ones are trained.", base.model)
        return None
    return _as_teacher(base)


def _as_teacher(encoder: EncoderSpec) -> "Teacher":
    from polyseme.train.job import Teacher

    tower = bundled_tower(encoder) if has_bundled_tower(encoder) else None
    return Teacher(encoder, bundled_axes(encoder), tower)


def _inventory(
    examples: Examples, dictionary: Dictionary | None, has_teacher: bool
) -> Inventory | None:
    """Return the senses to tell apart, or None if the run learns from something else."""
    if examples.same:
        if dictionary:
            raise InputError("Pairs name no senses, so they have no use for definitions.")
        return None
    inventory = take_inventory(examples.labels, dictionary)
    ambiguous = int(inventory.is_ambiguous.sum())
    if ambiguous >= FEWEST_EXAMPLES:
        return inventory

    shortage = (
        f"Training on labels needs {FEWEST_EXAMPLES} labelled usages of words with several "
        f"senses, and the input has {ambiguous}."
    )
    if not has_teacher:
        raise InputError(f"{shortage} Label more, or give {option('teacher')}.")
    if len(examples.targets) < FEWEST_EXAMPLES:
        raise InputError(
            f"Training needs {FEWEST_EXAMPLES} usages, and the input has {len(examples.targets)}."
        )
    if dictionary or any(examples.labels):
        log.warning("%s Learning from the teacher alone.", shortage)
    return None
