"""What a result allows one to say, in words that the terminal, pages and notebooks share."""

from collections.abc import Iterator, Sequence

from polyseme.errors import listing, option
from polyseme.results.evaluation import NOT_QUALITY, Evaluation, counted_items
from polyseme.results.history import (
    ChangePoint,
    Cluster,
    Discovery,
    Explanation,
    OneSidedWord,
    SenseChange,
    Timeline,
)
from polyseme.results.queries import Change, Concordance, Neighbors
from polyseme.results.senses import Review
from polyseme.text.formatting import counted, probability
from polyseme.types import SIGNIFICANCE_LEVEL

ABOUT_Q = (
    "q is the false discovery rate: among the words with q below .05, at most about one in twenty "
    "is there by chance."
)
KIND_NAMES = {
    "meaning": "a meaning",
    "word class": "another word class",
    "phrase": "a fixed phrase",
    "dialect": "dialect",
    "wording": "other wording",
}
NO_TIMELINE = "Not enough data: a timeline needs two periods with enough usages."
TASK_NAMES = {
    "wsd": "Word sense disambiguation",
    "wic": "Word in context",
    "change": "Semantic change",
    "senses": "Clusters as senses",
    "fidelity": "Fidelity to the full vectors",
}


def review_progress(review: Review) -> str:
    """Say how many answers a word has, and how well its senses do with them."""
    progress = f"{review.word}: {counted(review.answered, 'answer')}."
    if review.status != "ok":
        return f"{progress} There is not enough data to learn from them."
    if review.accuracy is not None:
        # An estimate never rounds to certainty.
        progress += f" About {min(review.accuracy, 0.99):.0%} of its lines are in the right sense."
    return f"{progress} More answers would add little." if review.is_settled else progress


def is_significant(point: ChangePoint) -> bool:
    """Say whether the break is sharper than chance would make it."""
    return point.p < SIGNIFICANCE_LEVEL


def more_units(units: str | None) -> str:
    """Say what to do if the authors or documents are too few for a test."""
    if units == "authors":
        return f"{option('permute', 'documents')} takes each of their works by itself."
    return f"Split them, or use {option('permute', 'usages')}."


def change_point_claim(point: ChangePoint) -> str:
    """Return the start of a sentence that goes on "between one period and the next"."""
    if point.least_p >= SIGNIFICANCE_LEVEL:
        remedy = f" {more_units(point.units)}" * (point.units == "authors")
        return (
            f"There are too few {point.units} to test for a change.{remedy} The sharpest break is"
        )
    if not is_significant(point):
        return "No change stands out. The sharpest break is"
    return "The likeliest change is"


def senses_by_period(
    result: Timeline | Explanation,
) -> tuple[Sequence[str], Sequence[int], Sequence[Cluster]]:
    """Return the periods, the usages of all senses in each (even for a slice), and the senses."""
    if isinstance(result, Explanation):
        return result.periods, result.counts, result.rows
    return [row.period for row in result], result.counts, result.senses


def has_scores(timeline: Timeline) -> bool:
    """Say whether there is anything to draw. A slice may have scores and no change point."""
    return timeline.status == "ok" and any(row.score is not None for row in timeline)


def too_few_to_cluster(result: Explanation) -> str:
    """Return the sentence on why a word has no senses."""
    total = sum(result.counts)
    return f"Not enough data: {counted(total)} {'is' if total == 1 else 'are'} too few to cluster."


def sense_facts(sense: Cluster) -> list[str]:
    """Return phrases on how many usages a sense has and why, since when, and near which words."""
    bases = {
        "labelled": sense.labelled,
        "tagged": sense.tagged,
        "like those": sense.n - sense.labelled - sense.tagged if sense.source != "cluster" else 0,
    }
    facts = [counted(sense.n)]
    if given := [f"{count:,} {basis}" for basis, count in bases.items() if count]:
        facts[0] += f" ({', '.join(given)})"
    if sense.is_candidate:
        facts.append("in no known sense")
    if sense.status == "fits badly":
        facts.append("most of which fit its definition badly")
    if sense.first_seen:
        facts.append(first_seen(sense))
    if sense.first_seen and sense.n_doubtful:
        facts[-1] += f" (after {counted(sense.n_doubtful, 'unsure line')})"
    if sense.similar_words:
        facts.append(f"like {', '.join(sense.similar_words)}")
    if sense.context_words:
        facts.append(f"near {', '.join(sense.context_words)}")
    return facts


def first_seen(sense: Cluster | SenseChange) -> str:
    """Return the phrase on a sense's first date, which is a guess until its line has a label."""
    return f"first seen {'' if sense.is_confirmed else 'about '}{sense.first_seen}"


def word_lists(result: Discovery) -> Iterator[tuple[str, Sequence[OneSidedWord], list[str]]]:
    """Yield a heading for the new and for the vanished words, the words, and each with its date."""
    for heading, words, limit, period in (
        ("New words", result.new_words, "since", result.between[1]),
        ("Vanished words", result.vanished_words, "until", result.between[0]),
    ):
        if words and words[0].when:
            yield heading, words, [f"{each.word} ({limit} {each.when})" for each in words]
        elif words:
            yield f"Only in {period}", words, [each.word for each in words]


def notes_on_tests(result: Explanation) -> list[str]:
    """Return a sentence on each test of a column's values."""
    notes = []
    for test in result.tests:
        subject = f"Senses by {result.by}" + (f" in {test.period}" if test.period else "")
        if test.p is None and test.units == "authors":
            notes.append(f"{subject}: too few authors for a test. {more_units(test.units)}")
        elif test.p is None:
            notes.append(f"{subject}: not enough data for a test.")
        else:
            claim = "they differ" if test.p < SIGNIFICANCE_LEVEL else "no difference stands out"
            notes.append(f"{subject}: {claim} (p {probability(test.p)}).")
    return notes


def scope_notes(result: Change | Discovery | Timeline | Explanation) -> list[str]:
    """Return sentences on which usages were compared, and which were left out."""
    notes = sample_note(result.lines)
    if isinstance(result, Change | Discovery) and result.commonest:
        notes.append(f"Words beyond the {result.commonest:,} commonest need `polyseme encode`.")
    if result.subset:
        notes.append(f"Only usages in {result.subset}.")
    if result.control:
        notes.append(f"Compared within each value of {result.control}.")
    if result.uncompared:
        column = " or ".join(filter(None, [result.control, getattr(result, "by", None)]))
        notes.append(
            f"Usages left out because their {column} is missing, or too rare in a period: "
            f"{result.uncompared:,}."
        )
    if isinstance(result, Change) and result.uncompared_words:
        notes.append(f"Words that this leaves with too few usages: {result.uncompared_words:,}.")
    if not isinstance(result, Change) and result.undated:
        notes.append(f"Undated usages left out: {result.undated:,}.")
    if isinstance(result, Explanation | Timeline) and any(result.unsure):
        unsure = sum(result.unsure)
        notes.append(f"Unsure usages, like a sense before its first date and in none: {unsure:,}.")
    return notes + rough_dates_note(result.roughly_dated)


def sample_note(lines: Sequence[int] | None) -> list[str]:
    """Return a sentence on the text behind a sample, if the figures rest on one."""
    if lines is None:
        return []
    return [f"The figures rest on a fair sample of the {counted(sum(lines))} in these periods."]


def left_out_notes(result: Concordance | Neighbors) -> list[str]:
    """Return sentences on the usages that a search has not looked at."""
    notes = rough_dates_note(result.roughly_dated)
    if result.unencoded:
        notes.append(
            f"Usages left out because they have no vector: {result.unencoded:,}. "
            "`polyseme encode` gives them one."
        )
    return notes


def rough_dates_note(count: int, items: str = "Usages") -> list[str]:
    """Return a sentence on the usages whose dates are too rough, if there are any."""
    if not count:
        return []
    return [f"{items} left out because no period holds all of their date: {count:,}."]


def task_heading(result: Evaluation) -> str:
    """Return one line that names the task and its data."""
    item_count = counted_items(result.items, result.item_name)
    return f"{TASK_NAMES[result.task]}: {result.data} ({item_count})"


def caveat(result: Evaluation) -> str | None:
    """Return what a reader must know before seeing any score."""
    return NOT_QUALITY if NOT_QUALITY in result.notes else None


def footnotes(result: Evaluation) -> list[str]:
    """Return what each view was fitted on, what an asterisk means, and the task's notes."""
    names_by_data: dict[str, list[str]] = {}
    for row in result:
        if row.fitted_on:
            names = names_by_data.setdefault(row.fitted_on, [])
            name = row.view if row.saved else row.method
            if name not in names:
                names.append(name)

    notes = [f"Fitted on {data}: {listing(names)}." for data, names in names_by_data.items()]
    if any(row.cut_to_rank for row in result):
        notes.append("* Cut to the number of axes along which the fitted vectors differ.")
    return [*notes, *(note for note in result.notes if note != caveat(result))]
