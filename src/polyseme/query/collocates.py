"""The words around a word's usages: its collocates, and those that tell its senses apart."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from polyseme.query.subsets import Subset, passages_in
from polyseme.query.words import forms_of, is_function_word, lemmas_of, lexicon, name_of
from polyseme.results.queries import Collocate
from polyseme.runtime.supervision import checkpoint
from polyseme.store.counts import count_words
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.text.lemmas import lemma_as_written
from polyseme.text.targets import every_word
from polyseme.text.words import tokens
from polyseme.types import Rows

WINDOW = 5  # words on each side
_CHARACTERS_OF_A_WORD = 40  # that are searched for each, since a text may be a whole book
_TEXTS_AT_ONCE = 2048
_PIECES_KEPT = 1 << 17
_HIGHEST_LOG_DICE = 14

_WORDS_SHOWN = 6
_USAGES_OF_A_SENSE = 1000

Lemma = tuple[str, ...]  # its forms


def collocates(
    snapshot: Snapshot,
    lines: tuple[Snapshot, Rows],
    forms: Lemma,
    share: float,
    within: Subset | None,
    window: int,
) -> tuple[list[Collocate], int]:
    """Score the words near some lines, and return how many usages in the text those stand for.

    The lines are all of the word's, or a uniform sample of a sense that has this `share` of them.
    """
    source, rows = lines
    (counts,) = _NearWords(snapshot, window).count(source, [rows])
    wanted = {*forms, *chain.from_iterable(counts)}
    (text,) = count_words(snapshot, [passages_in(snapshot, within)], list(wanted))

    def frequency_of(lemma: Lemma) -> int:
        is_counted = None not in map(text.per_million, lemma)
        return sum(text.counts.get(form, 0) for form in lemma) if is_counted else 0

    total = max(share * frequency_of(forms), len(rows))
    found = []
    for lemma, count in counts.items():
        log_dice = None
        if frequency := frequency_of(lemma):
            # Scaling a sample up must not make a rare word near more often than it occurs.
            together = min(count * total / len(rows), max(count, frequency))
            log_dice = _HIGHEST_LOG_DICE + math.log2(2 * together / (total + frequency))
        found.append(
            Collocate(
                word=name_of(snapshot, lemma),
                forms=lemma,
                count=count,
                frequency=frequency or None,
                log_dice=log_dice,
            )
        )
    found.sort(key=lambda row: (-(row.log_dice or -math.inf), -row.count, row.word))
    return found, round(total)


def context_of_senses(
    snapshot: Snapshot, words: Sequence[Sequence[Rows]], seed: int
) -> Iterator[list[tuple[str, ...]]]:
    """Yield for each word its senses' most characteristic context words, by a sample of their rows.

    The words are read together, since the lines of each are spread over all the text.
    """
    samples = []
    for senses in words:
        rng = np.random.default_rng(seed)
        samples.append([rng.permutation(rows)[:_USAGES_OF_A_SENSE] for rows in senses])
    counts = iter(_NearWords(snapshot, WINDOW).count(snapshot, list(chain(*samples))))
    for own in samples:
        yield _characteristic(snapshot, own, list(islice(counts, len(own))))


def _characteristic(
    snapshot: Snapshot, samples: Sequence[Rows], by_sense: Sequence[Counter[Lemma]]
) -> list[tuple[str, ...]]:
    all_counts = sum(by_sense, Counter[Lemma]())
    all_usages = sum(map(len, samples))
    frequencies = lexicon(snapshot).counts
    chance_of_one = 2 * WINDOW / max(1, frequencies.total())
    own_forms = {
        form for rows in samples for form in snapshot.vocabulary.words_at(rows).to_pylist()
    }

    def keyness(lemma: Lemma, count: int, usages: int) -> float:
        """Return O ln(O / E), a term of Dunning's log-likelihood ratio.

        E follows from the word's rate near all the senses, or in all the text if that is higher.
        """
        in_text = -math.expm1(-chance_of_one * max(1, sum(frequencies[form] for form in lemma)))
        near_all = all_counts[lemma] / all_usages if usages < all_usages else 0
        return count * math.log(count / usages / max(in_text, near_all))

    found = []
    for counts, sample in zip(by_sense, samples, strict=True):
        # The commonest form reads better than the lemma: `united`, and not `unite`.
        scores = {
            max(lemma, key=frequencies.__getitem__): keyness(lemma, count, len(sample))
            for lemma, count in counts.items()
            if count > 1 and own_forms.isdisjoint(lemma)
            if not is_function_word(snapshot, name_of(snapshot, lemma), lemma)
        }
        telling = (word for word in scores if scores[word] > 0)
        found.append(tuple(sorted(telling, key=lambda word: (-scores[word], word))[:_WORDS_SHOWN]))
    return found


class _NearWords:
    """Counts the usages that each lemma is near. A number takes a place, but is not counted."""

    def __init__(self, snapshot: Snapshot, window: int) -> None:
        self._window = window
        # Splitting at spaces is far quicker than finding tokens, and the pieces recur.
        known: dict[str, list[Lemma]] = snapshot.memoised("pieces", dict, lasting=True)
        if len(known) > _PIECES_KEPT:
            known.clear()
        self._lemmas_in: Callable[[str], list[Lemma]] = lambda piece: (
            known.get(piece) or known.setdefault(piece, _find_lemmas(snapshot, piece))
        )

    def count(self, source: Snapshot, groups: Sequence[Rows]) -> list[Counter[Lemma]]:
        """Read some groups of usages, and count each once for every lemma in its window."""
        counts = [Counter[Lemma]() for _ in groups]
        rows = np.concatenate([np.empty(0, np.int64), *groups])
        owners = np.repeat(range(len(groups)), list(map(len, groups)))
        for block in in_blocks(np.argsort(rows), _TEXTS_AT_ONCE):
            checkpoint()
            texts, starts, ends = source.table(rows[block], ["text", "start", "end"]).columns
            coded = texts.combine_chunks()
            each_text = map(coded.dictionary.to_pylist().__getitem__, coded.indices.to_pylist())
            windows = map(self._around, each_text, starts.to_pylist(), ends.to_pylist())
            for owner, window in zip(owners[block].tolist(), windows, strict=True):
                counts[owner].update(window)
        return counts

    def _around(self, text: str, start: int, end: int) -> set[Lemma]:
        reach = self._window * _CHARACTERS_OF_A_WORD
        left = map(self._lemmas_in, reversed(text[max(0, start - reach) : start].split()))
        # A digit stands in for the target, so that its possessive s is no word.
        right = map(self._lemmas_in, f"0{text[end : end + reach]}".split())
        before = islice(chain.from_iterable(map(reversed, left)), self._window)
        after = islice(chain.from_iterable(right), 1, self._window + 1)
        return {*before, *after} - {()}


def _find_lemmas(snapshot: Snapshot, piece: str) -> list[Lemma]:
    language = snapshot.manifest.language
    lemmas = {span: _lemma_of(snapshot, word) for span, word in every_word(piece, language)}
    return [lemmas.get(span, ()) for span in tokens(piece, language)]


def _lemma_of(snapshot: Snapshot, word: str) -> Lemma:
    lemmas = lemmas_of(snapshot)
    # In a store of lemmas, `is` belongs to `be` and not `IS`.
    lemma = lemmas.get(word) or lemma_as_written(word, False, snapshot.manifest.language)
    return forms_of(snapshot, lemma, True) or forms_of(snapshot, word, True) or (lemma,)
