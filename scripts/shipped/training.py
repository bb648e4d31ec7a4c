"""The steps that train a shipped model. Each keeps its result, so a stopped run resumes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from polyseme.compress.sense_axes import bundled_axes
from polyseme.encoder.spec import Choices, new_spec
from polyseme.runtime.progress import Progress
from polyseme.store.axes import Tower
from polyseme.train.examples import FrozenEncoder, definition_encoder
from polyseme.train.fitting import (
    ChoiceLoss,
    FollowTeacher,
    Objective,
    Objectives,
    TellSenses,
    Tuning,
    fit_heads,
)
from polyseme.train.job import Workspace, working_in
from polyseme.train.network import Batch, Projection, TowerHead, as_array, encode_groups
from polyseme.types import EncoderSpec, Target, Vectors
from shipped.adapted import AdaptedNetwork
from shipped.material import SEED, Lesson, Material
from shipped.publishing import Tuned, publish, publish_reader
from shipped.reading import PlaceDefinitions, Placing, wordings
from shipped.recipes import RECIPES, Recipe

_AXES = 128
_TOWER_HIDDEN_UNITS = 1024
_HEAD_LEARNING_RATE = 1.5e-3
_SAMPLED_ROWS = 300

_FINISHING_STEPS = 1200
_FINISHING_DRAWS = 1_000_000
_FINISHING_EXPONENT = -0.3
_FINISHING_LOSS = ChoiceLoss(other_words=(0.1, 0.1, 0.1))
_FINISHING_LEARNING_RATE = 1e-3

# The defined word as a usage, in its definition, carries over to languages that had no labels.
# With this weight its vector is about a third as long as the tower's own.
_HEADWORD_WEIGHT = 0.14


class Reading(NamedTuple):
    """A tower, and the sentence model whose vectors it takes."""

    reader: EncoderSpec
    tower: TowerHead

    def as_tower(self) -> Tower:
        """Return the two as a model has them."""
        return self.tower.as_tower(self.reader)


class Trainer:
    """Trains the models of `RECIPES`, and first any that they depend on."""

    def __init__(self, material: Material, progress: Progress) -> None:
        self._material = material
        self._kept = material.kept
        self._progress = progress
        self._encoder = FrozenEncoder(material.work, "cpu", progress)

    def tuned(self, name: str) -> tuple[Tuned, Reading]:
        """Return a model, and the tower that was trained beside it."""
        with working_in(self._material.work / name) as workspace:
            return self._kept(name, lambda: self._train(name, workspace))

    def finished(self, name: str) -> Tower:
        """Return a model's tower, trained further: while the usages' vectors moved, it lagged."""
        reading = self._kept(
            f"{name}-finished", lambda: self._fitted(self._last_reading(name), name, name)
        )
        tower = reading.as_tower()
        if RECIPES[name].reader != name:
            return tower
        mean, matrix = self.tuned(name)[0].projection.mean_and_matrix()
        headword = _HEADWORD_WEIGHT * matrix
        return replace(tower, headword=headword, bias=tower.bias - mean @ headword)

    def reader(self, name: str) -> Reading:
        """Return a tuned reader, with a tower into its teacher's axes."""
        with working_in(self._material.work / name) as workspace:
            return self._kept(name, lambda: self._train_reader(name, workspace))

    def scores(self, name: str, tower: Tower) -> dict[str, float]:
        """Return the scores on the development sets of a model with a tower."""
        development = self._material.development
        language = RECIPES[name].language
        usages = self._answers(name, development.targets(language)).astype(np.float32)
        encode = partial(self._encoder.encode, "Reading definitions")
        return development.scores(language, usages, partial(tower.place, encode=encode))

    def _train(self, name: str, workspace: Workspace) -> tuple[Tuned, Reading]:
        recipe = RECIPES[name]
        lesson = self._material.lesson(recipe.sources)
        targets = lesson.examples.targets
        is_usable = lesson.is_labelled | bool(recipe.teacher)

        network = _new_network(recipe)
        training = network.groups(targets, lesson.examples.items(is_usable & ~lesson.is_held_out))
        sample, sampled_rows = encode_groups(network, training[:_SAMPLED_ROWS])
        projection = Projection(as_array(sample), _AXES)
        if recipe.continues:
            earlier, _ = self.tuned(recipe.continues)
            network.restore(earlier.differences)
            projection = earlier.projection
        elif guide := recipe.teacher or recipe.primer:
            answers = self._answers(guide, [targets[row] for row in sampled_rows])
            projection.imitate(as_array(sample), answers)

        reading = self._first_reading(name)
        self._introduce(reading, lesson)
        terms = [TellSenses(lesson.inventory, reading.tower, ~lesson.is_held_out, recipe.loss)]
        if recipe.teacher:
            terms.insert(0, FollowTeacher(self._answers_for(recipe, recipe.teacher)))
        held_out = network.groups(targets, lesson.examples.items(is_usable & lesson.is_held_out))
        self._tune(recipe, workspace, network, projection, terms, training, held_out)
        sample, _ = encode_groups(network, training[:_SAMPLED_ROWS])
        return Tuned(_base(recipe), network.differences(), projection, sample), _lean(reading)

    def _first_reading(self, name: str) -> Reading:
        """Return the tower that a model's training starts from."""
        recipe = RECIPES[name]
        if earlier := recipe.continues or recipe.primer:
            return self.tuned(earlier)[1]
        if not recipe.teacher:
            return self._untrained_reading(recipe)
        return self._kept(
            f"{name}-first-tower",
            lambda: self._fitted(self._untrained_reading(recipe), name, recipe.teacher),
        )

    def _last_reading(self, name: str) -> Reading:
        """Return the tower that a model's finished one starts from."""
        recipe = RECIPES[name]
        if recipe.reader == name:
            return self._untrained_reading(recipe, self._published(name))
        return self.reader(recipe.reader) if recipe.reader else self.tuned(name)[1]

    def _untrained_reading(self, recipe: Recipe, reader: EncoderSpec | None = None) -> Reading:
        reader = reader or definition_encoder(recipe.language)
        lesson = self._material.lesson(recipe.sources)
        definitions = self._material.read(reader, lesson.inventory.definitions)
        torch.manual_seed(SEED)
        return Reading(reader, TowerHead(definitions, _AXES, _TOWER_HIDDEN_UNITS))

    def _train_reader(self, name: str, workspace: Workspace) -> Reading:
        recipe = RECIPES[name]
        lesson = self._material.lesson(recipe.sources)
        untuned = self._first_reading(name)
        self._introduce(untuned, lesson)
        places = untuned.tower.eval()(torch.arange(lesson.inventory.size)).detach()
        sense_of = wordings(lesson, self._material.translations(recipe.sources))
        objective = PlaceDefinitions(
            lesson,
            self._answers_for(recipe, recipe.teacher),
            senses=np.array(list(sense_of.values())),
            places=places,
            choice_loss=recipe.loss,
        )
        network = _new_network(recipe)
        targets = list(map(Target.whole, sense_of))
        training = network.groups(targets, np.arange(len(targets))[:, None])
        placing = Placing(untuned.tower.train())
        self._tune(recipe, workspace, network, placing, [objective], training, [])
        folder = self._material.work / "models" / name
        if not folder.exists():
            publish_reader(folder, _base(recipe), network.differences())
        return _lean(Reading(new_spec(recipe.language, Choices(str(folder))), untuned.tower))

    def _tune(
        self,
        recipe: Recipe,
        workspace: Workspace,
        network: AdaptedNetwork,
        projection: torch.nn.Module,
        terms: list[Objective],
        training: list[Batch],
        held_out: list[Batch],
    ) -> None:
        tuning = Tuning(
            network=network,
            projection=projection,
            objectives=Objectives(terms),
            training=training,
            held_out=held_out,
            epochs=recipe.epochs,
            learning_rate=recipe.learning_rate,
            head_learning_rate=_HEAD_LEARNING_RATE,
            seed=SEED,
            progress=self._progress,
        )
        workspace.confirm({"recipe": repr(recipe)})
        workspace.resume(tuning.restore)
        tuning.run(workspace.save_checkpoint)

    def _fitted(self, reading: Reading, recipe_name: str, model: str) -> Reading:
        """Train a tower by itself, on a model's answers for a recipe's examples."""
        recipe = RECIPES[recipe_name]
        lesson = self._material.lesson(recipe.sources)
        senses = lesson.inventory.senses
        self._introduce(reading, lesson)
        # Rare senses are favoured by the draw, which is less noisy than weighing their losses.
        rows = np.flatnonzero(lesson.inventory.is_ambiguous & ~lesson.is_held_out)
        odds = np.bincount(senses[rows])[senses[rows]] ** _FINISHING_EXPONENT
        drawn = np.random.default_rng(SEED).choice(rows, _FINISHING_DRAWS, p=odds / odds.sum())
        objective = TellSenses(
            lesson.inventory,
            reading.tower,
            ~lesson.is_held_out,
            _FINISHING_LOSS,
            frequency_exponent=0.0,
        )
        usages = self._answers_for(recipe, model)
        torch.manual_seed(SEED)
        fit_heads(
            torch.nn.Identity(),
            Objectives([objective]),
            usages,
            drawn[:, None],
            device="cpu",
            seed=SEED,
            progress=self._progress,
            steps=_FINISHING_STEPS,
            learning_rate=_FINISHING_LEARNING_RATE,
        )
        return _lean(reading)

    def _introduce(self, reading: Reading, lesson: Lesson) -> None:
        """Have a tower take the numbers of a lesson's senses."""
        definitions = self._material.read(reading.reader, lesson.inventory.definitions)
        reading.tower.replace_senses(definitions)

    def _answers_for(self, recipe: Recipe, model: str) -> Vectors:
        """Return a model's answers for a recipe's examples."""
        parts = self._material.parts(recipe.sources)
        return np.concatenate([self._answers(model, part.targets) for part in parts])

    def _answers(self, name: str, targets: Sequence[Target]) -> Vectors:
        """Return a tuned model's sense axes for the targets, as a user would get them."""
        spec = self._published(name)
        return self._encoder.encode(f"Asking {name}", spec, targets, bundled_axes(spec))[0]

    def _published(self, name: str) -> EncoderSpec:
        """Return a tuned model as one that works, but has no tower yet."""
        folder = self._material.work / "without-towers" / name
        if not folder.exists():
            publish(folder, self.tuned(name)[0], tower=None)
        return new_spec(RECIPES[name].language, Choices(str(folder)))


def _lean(reading: Reading) -> Reading:
    """Drop a tower's senses, which would be most of what is kept."""
    reading.tower.replace_senses(np.empty(0))
    return reading


def _base(recipe: Recipe) -> EncoderSpec:
    return new_spec(recipe.language, Choices(recipe.base, recipe.layers, pooling="span"))


def _new_network(recipe: Recipe) -> AdaptedNetwork:
    torch.compiler.reset()  # torch compiles a function only a few times, and each model takes four
    torch.manual_seed(SEED)
    return AdaptedNetwork(_base(recipe), recipe.rank, recipe.frozen_layers, recipe.word_rank)
