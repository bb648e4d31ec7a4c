"""Word sense disambiguation, scored against a Raganato test set."""

from collections.abc import Sequence
from pathlib import Path

from polyseme.errors import InputError, listing
from polyseme.evaluate.cache import encode_cached
from polyseme.evaluate.measures import precision_recall_f1
from polyseme.evaluate.settings import score_row
from polyseme.indexer.discovery import Source
from polyseme.indexer.readers.raganato import key_file, read_keys, read_raganato
from polyseme.indexer.records import SkipTally
from polyseme.indexer.selection import Selection
from polyseme.progress import Progress
from polyseme.query.senses import Voters, disambiguate
from polyseme.query.wordnet import WordNet
from polyseme.results import Evaluation
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import Space
from polyseme.types import Device, Metric, Rows, Usage


def evaluate_wsd(
    spaces: Sequence[Space],
    metrics: Sequence[Metric],
    data: Path,
    gold_file: Path | None,
    k: int,
    wordnet: WordNet | None,
    device: Device,
    progress: Progress,
) -> Evaluation:
    snapshot = spaces[0].snapshot
    if not snapshot.labelled:
        raise InputError("The store has no labelled usages. Index some first, such as SemCor.")
    instances, gold = _read_test_set(data, gold_file or key_file(data))
    copies = _stored_copies(snapshot, instances)
    voters = Voters(snapshot, instances, excluded=copies)
    encoded = encode_cached(snapshot, [usage.target for usage in instances], device, progress)

    rows = []
    for metric in metrics:
        for space in spaces:
            answers = [
                row.sense for row in disambiguate(space, voters, encoded, k, metric, wordnet)
            ]
            precision, recall, f1 = precision_recall_f1(answers, gold)
            rows.append(score_row(space, metric, f1, precision=precision, recall=recall))

    notes = []
    if unseen := len(instances) - sum(len(numbers) for (numbers, _), _ in voters.groups):
        fate = "got WordNet's first sense" if wordnet else "got no answer: give --wordnet"
        notes.append(f"{unseen:,} instances have no labelled usage of their word, and {fate}.")
    if len(copies):
        notes.append(
            f"{len(copies):,} test usages are in the store. They were not allowed to vote."
        )
    return Evaluation(
        task="wsd", measure="f1", items=len(gold), notes=tuple(notes), rows=tuple(rows)
    )


def _read_test_set(data: Path, keys_path: Path) -> tuple[list[Usage], list[list[str]]]:
    skips = SkipTally()
    source = Source(data, data.name, read_raganato, in_folder=False)
    instances = list(Selection(language="en").usages(source, skips))
    if skips.total() or not instances:
        raise InputError(
            f"{data} has instances that can't be scored: {str(skips) or 'it has none'}."
        )
    keys = read_keys(keys_path)
    if unmatched := sorted(keys.keys() ^ {usage.id for usage in instances}):
        raise InputError(
            f"{data} has {len(instances):,} instances and {keys_path} has {len(keys):,}. "
            f"{len(unmatched):,} ids are in only one: {listing(unmatched, 3)}. "
            "Give the matching --gold."
        )
    return instances, [keys[usage.id] for usage in instances]


def _stored_copies(snapshot: Snapshot, instances: Sequence[Usage]) -> Rows:
    """Ids alone don't tell: every data set in this format starts at d000.s000.t000."""
    rows = snapshot.rows_with_ids([usage.id for usage in instances])
    tested = {(usage.id, usage.target) for usage in instances}
    return rows[[(usage.id, usage.target) in tested for usage in snapshot.usages(rows)]]
