"""The steps that train a shipped model. Each keeps its result, so a stopped run resumes."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
import torch

from polyseme.encoder.spec import Choices, new_spec
from polyseme.runtime.progress import Progress
from polyseme.train.examples import Examples, Inventory, definition_encoder, take_inventory
from polyseme.train.fitting import (
    ChoiceLoss,
    FollowTeacher,
    Objectives,
    TellSenses,
    Tuning,
    fit_heads,
)
from polyseme.train.job import working_in
from polyseme.train.network import Projection, TowerHead, as_array, encode_groups
from polyseme.types import EncoderSpec, Mask, Target, Vectors
from shipped.adapted import AdaptedNetwork
from shipped.material import SEED, Material, joined
from shipped.publishing import Trained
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


class Trainer:
    """Trains the models of `RECIPES`, and first any that they depend on."""

    def __init__(self, material: Material, progress: Progress) -> None:
        self._material = material
        self._kept = material.kept
        self._progress = progress

    def trained(self, name: str) -> Trained:
        """Return a model with its finished tower."""
        return self._kept(f"{name}-finished", lambda: self._with_finished_tower(name))

    def tuned(self, name: str) -> Trained:
        """Return a model with the tower that was trained beside it."""
        return self._kept(name, lambda: self._train(name))

    @torch.no_grad()
    def scores(self, name: str, model: Trained) -> dict[str, float]:
        """Return a model's scores on the development sets."""
        development = self._material.development
        language = RECIPES[name].language
        targets = development.targets(language)
        usages = self._kept(f"{name}-development", lambda: self._answers(name, targets))

        def place(texts: list[str]) -> Vectors:
            return model.tower.as_tower(model.reader).project(
                self._material.read(model.reader, texts)
            )

        return development.scores(language, usages.astype(np.float32), place)

    def _parts(self, recipe: Recipe) -> dict[str, Examples]:
        """Return what a recipe learns from, by names."""
        return {
            f"{name}-{share}": self._material.labelled(name, share)
            for name, share in recipe.sources.items()
        }

    def _lesson(self, recipe: Recipe) -> tuple[Examples, Mask, Inventory]:
        examples, is_held_out = joined(list(self._parts(recipe).values()))
        inventory = take_inventory(examples.labels, self._material.senses(recipe.sources))
        return examples, is_held_out, inventory

    def _answers_for(self, recipe: Recipe, model: str) -> Vectors:
        """Return a model's answers for a recipe's examples."""
        answers = [
            self._kept(f"{model}-{name}", partial(self._answers, model, part.targets))
            for name, part in self._parts(recipe).items()
        ]
        return np.concatenate(answers)

    def _train(self, name: str) -> Trained:
        recipe = RECIPES[name]
        examples, is_held_out, inventory = self._lesson(recipe)
        reader = definition_encoder(recipe.language)
        definitions = self._material.read(reader, inventory.definitions)

        network = _new_network(recipe)
        training = network.groups(examples.targets, examples.items(~is_held_out))
        sample, sampled_rows = encode_groups(network, training[:_SAMPLED_ROWS])
        torch.manual_seed(SEED)
        projection = Projection(as_array(sample), _AXES)
        tower = TowerHead(definitions, _AXES, _TOWER_HIDDEN_UNITS)
        terms = []
        if recipe.teacher:
            terms.append(FollowTeacher(self._answers_for(recipe, recipe.teacher)))
        if recipe.continues:
            earlier = self.trained(recipe.continues)
            network.restore(earlier.differences)
            projection = earlier.projection
            tower = earlier.tower
        elif guide := recipe.teacher or recipe.primer:
            sampled = [examples.targets[row] for row in sampled_rows]
            answers = self._kept(f"{name}-guide", lambda: self._answers(guide, sampled))
            projection.imitate(as_array(sample), answers)
            tower = self.tuned(guide).tower
        tower.replace_senses(definitions)
        terms.append(TellSenses(inventory, tower, ~is_held_out, recipe.loss))

        tuning = Tuning(
            network=network,
            projection=projection,
            objectives=Objectives(terms),
            training=training,
            held_out=network.groups(examples.targets, examples.items(is_held_out)),
            epochs=recipe.epochs,
            learning_rate=recipe.learning_rate,
            head_learning_rate=_HEAD_LEARNING_RATE,
            seed=SEED,
            progress=self._progress,
        )
        with working_in(self._material.work / name) as workspace:
            workspace.confirm({"recipe": repr(asdict(recipe))})
            workspace.resume(tuning.restore)
            tuning.run(workspace.save_checkpoint)
        sample, _ = encode_groups(network, training[:_SAMPLED_ROWS])
        tower.replace_senses(definitions[:0])  # which would be most of what is kept
        return Trained(_base(recipe), network.differences(), projection, reader, tower, sample)

    def _with_finished_tower(self, name: str) -> Trained:
        """Train the tower further by itself: while the usages' vectors moved, it lagged behind."""
        recipe = RECIPES[name]
        model = self.tuned(name)
        _, is_held_out, inventory = self._lesson(recipe)
        usages = self._answers_for(recipe, name)
        model.tower.replace_senses(self._material.read(model.reader, inventory.definitions))
        # Rare senses are favoured by the draw, which is less noisy than weighing their losses.
        rows = np.flatnonzero(inventory.is_ambiguous & ~is_held_out)
        odds = np.bincount(inventory.senses[rows])[inventory.senses[rows]] ** _FINISHING_EXPONENT
        drawn = np.random.default_rng(SEED).choice(rows, _FINISHING_DRAWS, p=odds / odds.sum())
        objective = TellSenses(
            inventory, model.tower, ~is_held_out, _FINISHING_LOSS, frequency_exponent=0.0
        )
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
        return model

    @torch.no_grad()
    def _answers(self, name: str, targets: Sequence[Target]) -> Vectors:
        """Return a tuned model's sense axes for the targets."""
        model = self.tuned(name)
        network = _new_network(RECIPES[name])
        network.restore(model.differences)
        batches = network.batches(network.groups(targets, np.arange(len(targets))[:, None]), [SEED])
        answers = np.zeros((len(targets), _AXES), np.float16)
        with self._progress.bar("Encoding", len(batches)) as advance:
            for batch in batches:
                full, rows = network(batch)
                answers[rows] = as_array(model.projection(full))
                advance(1)
        return answers


def _base(recipe: Recipe) -> EncoderSpec:
    return new_spec(recipe.language, Choices(recipe.base, recipe.layers, pooling="span"))


def _new_network(recipe: Recipe) -> AdaptedNetwork:
    torch.manual_seed(SEED)
    return AdaptedNetwork(_base(recipe), recipe.rank, recipe.frozen_layers)
