"""The steps that train a shipped model. Each keeps its result, so a stopped run resumes."""

import pickle
from collections.abc import Callable
from copy import deepcopy
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch

from polyseme.encoder.spec import Choices, new_spec
from polyseme.encoder.transformer.encoder import SAMPLE_TEXT
from polyseme.files import replacing
from polyseme.readers.dictionaries.wordnet import find_wordnet
from polyseme.runtime.progress import Progress
from polyseme.train.examples import Examples, FrozenEncoder, definition_encoder, take_inventory
from polyseme.train.fitting import FollowTeacher, Objectives, TellSenses, Tuning, fit_heads
from polyseme.train.job import working_in
from polyseme.train.network import Projection, TowerHead, as_array, encode_groups
from polyseme.types import EncoderSpec, Mask, Target, Vectors
from shipped.adapted import AdaptedNetwork
from shipped.labelled import labelled_examples, labelled_verbs
from shipped.publishing import Trained
from shipped.recipes import RECIPES, Recipe
from shipped.unlabelled import debates, with_unlabelled

_SEED = 0
_AXES = 128
_TOWER_HIDDEN_UNITS = 1024
_HEAD_LEARNING_RATE = 1.5e-3
# Telling words apart helps to choose senses, but uses up axes that measure change within a word.
_OTHER_WORDS_WEIGHTS = (0.05, 0.2, 0.2)
_SAMPLED_ROWS = 300

_FINISHING_STEPS = 1200
_FINISHING_DRAWS = 1_000_000
_FINISHING_EXPONENT = -0.3
_FINISHING_WEIGHTS = (0.1, 0.1, 0.1)
_FINISHING_LEARNING_RATE = 1e-3


class Trainer:
    """Trains models on the folder `data`, and keeps what it has done in `work`."""

    def __init__(self, data: Path, work: Path) -> None:
        self._data = data
        self._work = work
        self._wordnet = find_wordnet(data / "wordnet3.0")
        self._progress = Progress(shown=True)

    def trained(self, name: str) -> Trained:
        """Train the model of a recipe, and first its teacher if need be."""
        if RECIPES[name].teacher:
            return self._tuned(name)
        return self._kept(f"{name}-finished", lambda: self._with_finished_tower(name))

    def _tuned(self, name: str) -> Trained:
        return self._kept(name, lambda: self._train(name))

    @cached_property
    def _labelled(self) -> Examples:
        return self._kept("labelled", lambda: labelled_examples(self._data, self._wordnet))

    def _parts(self, recipe: Recipe) -> dict[str, Examples]:
        """Return what a recipe learns from, by names. A second round has a second part."""
        makers = {}
        if recipe.teacher:
            makers[f"with-unlabelled-{recipe.language}"] = lambda: with_unlabelled(
                self._labelled, self._data, recipe.language != "en"
            )
        else:
            makers["labelled"] = lambda: self._labelled
        if recipe.continues and recipe.teacher:
            makers["debates"] = lambda: debates(self._data)
        elif recipe.continues:
            makers["verbs"] = lambda: labelled_verbs(self._data)
        return {name: self._kept(name, make) for name, make in makers.items()}

    def _examples(self, recipe: Recipe) -> tuple[Examples, Mask]:
        """Return all the parts in one, and which rows are held out: the same in every round."""
        parts = list(self._parts(recipe).values())
        examples = Examples(
            targets=[target for part in parts for target in part.targets],
            labels=[label for part in parts for label in part.labels],
            units=[unit for part in parts for unit in part.units],
        )
        added = len(examples.targets) - len(parts[0].targets)
        return examples, np.pad(parts[0].held_out(_SEED), (0, added))

    def _taught(self, recipe: Recipe) -> Vectors:
        """Return the teacher's answers for a recipe's examples."""
        answers = [
            self._kept(f"{recipe.teacher}-{name}", partial(self._answers, recipe.teacher, part))
            for name, part in self._parts(recipe).items()
        ]
        return np.concatenate(answers)

    def _train(self, name: str) -> Trained:
        recipe = RECIPES[name]
        examples, is_held_out = self._examples(recipe)
        inventory = take_inventory(examples.labels, self._wordnet)
        reader = definition_encoder(recipe.language)
        definitions, _ = FrozenEncoder(self._work, "cpu", self._progress).encode(
            "Encoding the definitions", reader, list(map(Target.whole, inventory.definitions))
        )

        network = _new_network(recipe)
        training = network.groups(examples.targets, examples.items(~is_held_out))
        sample, sampled_rows = encode_groups(network, training[:_SAMPLED_ROWS])
        torch.manual_seed(_SEED)
        projection = Projection(as_array(sample), _AXES)
        tower = TowerHead(definitions, _AXES, _TOWER_HIDDEN_UNITS)
        terms = []
        if recipe.teacher:
            teacher = self._tuned(recipe.teacher)
            taught = self._taught(recipe)
            projection.imitate(as_array(sample), taught[sampled_rows])
            terms.append(FollowTeacher(taught))
            if teacher.reader == reader:
                tower = deepcopy(teacher.tower)
        if recipe.continues:
            earlier = self.trained(recipe.continues)
            network.restore(earlier.differences)
            projection = earlier.projection
            tower = earlier.tower
            tower.replace_senses(definitions)
        terms.append(TellSenses(inventory, tower, ~is_held_out, _OTHER_WORDS_WEIGHTS))

        tuning = Tuning(
            network=network,
            projection=projection,
            objectives=Objectives(terms),
            training=training,
            held_out=network.groups(examples.targets, examples.items(is_held_out)),
            epochs=recipe.epochs,
            learning_rate=recipe.learning_rate,
            head_learning_rate=_HEAD_LEARNING_RATE,
            seed=_SEED,
            progress=self._progress,
        )
        with working_in(self._work / name) as workspace:
            workspace.confirm(vars(recipe))
            workspace.resume(tuning.restore)
            tuning.run(workspace.save_checkpoint)
        sample, _ = encode_groups(network, training[:_SAMPLED_ROWS])
        return Trained(_base(recipe), network.differences(), projection, reader, tower, sample)

    def _with_finished_tower(self, name: str) -> Trained:
        """Train the tower further by itself: while the usages' vectors moved, it lagged behind."""
        model = self._tuned(name)
        examples, is_held_out = self._examples(RECIPES[name])
        usages = self._kept(f"{name}-labelled", lambda: self._answers(name, examples))
        inventory = take_inventory(examples.labels, self._wordnet)
        # Rare senses are favoured by the draw, which is less noisy than weighing their losses.
        rows = np.flatnonzero(inventory.is_ambiguous & ~is_held_out)
        odds = np.bincount(inventory.senses[rows])[inventory.senses[rows]] ** _FINISHING_EXPONENT
        drawn = np.random.default_rng(_SEED).choice(rows, _FINISHING_DRAWS, p=odds / odds.sum())
        objective = TellSenses(
            inventory, model.tower, ~is_held_out, _FINISHING_WEIGHTS, frequency_exponent=0.0
        )
        objectives = Objectives([objective])
        torch.manual_seed(_SEED)
        fit_heads(
            torch.nn.Identity(),
            objectives,
            usages,
            drawn[:, None],
            device="cpu",
            seed=_SEED,
            progress=self._progress,
            steps=_FINISHING_STEPS,
            learning_rate=_FINISHING_LEARNING_RATE,
        )
        held_out = np.flatnonzero(is_held_out)
        accuracy = objectives.score(torch.tensor(usages[held_out]).float(), held_out)
        self._progress.say(f"Held-out accuracy with the finished tower: {accuracy:.3f}")
        return model

    @torch.no_grad()
    def _answers(self, name: str, examples: Examples) -> Vectors:
        """Return a tuned model's sense axes for all the examples."""
        model = self._tuned(name)
        network = _new_network(RECIPES[name])
        network.restore(model.differences)
        targets = examples.targets
        batches = network.batches(
            network.groups(targets, np.arange(len(targets))[:, None]), [_SEED]
        )
        answers = np.zeros((len(targets), _AXES), np.float16)
        with self._progress.bar("Encoding", len(batches)) as advance:
            for batch in batches:
                full, rows = network(batch)
                answers[rows] = as_array(model.projection(full))
                advance(1)
        return answers

    def _kept(self, name: str, compute: Callable):
        path = self._work / f"{name}.pickle"
        if not path.exists():
            content = pickle.dumps(compute())
            with replacing(path) as draft:
                draft.write_bytes(content)
        return pickle.loads(path.read_bytes())


def _base(recipe: Recipe) -> EncoderSpec:
    return new_spec(recipe.language, Choices(recipe.base, recipe.layers, pooling="span"))


def _new_network(recipe: Recipe) -> AdaptedNetwork:
    torch.manual_seed(_SEED)
    return AdaptedNetwork(_base(recipe), recipe.rank, recipe.frozen_layers, SAMPLE_TEXT)
