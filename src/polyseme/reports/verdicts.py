"""What a result allows one to say, in the words of both the pages and the terminal."""

from polyseme.results.history import ChangePoint, Cluster, Discovery, Explanation, Timeline
from polyseme.results.queries import Change
from polyseme.text.formatting import counted
from polyseme.types import SIGNIFICANCE_LEVEL

ABOUT_Q = (
    "q is the false discovery rate: among the words with q below .05, at most about one in twenty "
    "is there by chance."
)


def is_significant(point: ChangePoint) -> bool:
    """Say whether the break is sharper than chance would make it."""
    return point.p < SIGNIFICANCE_LEVEL


def change_point_claim(point: ChangePoint) -> str:
    """Return the start of a sentence that goes on "between one period and the next"."""
    if point.least_p >= SIGNIFICANCE_LEVEL:
        return "There are too few documents to test for a change. The sharpest break is"
    if not is_significant(point):
        return "No change stands out. The sharpest break is"
    return "The likeliest change is"


def usages_by_period(result: Timeline | Explanation) -> list[int]:
    """Return the usages that all of a word's senses have in each period, even in a slice."""
    if isinstance(result, Explanation):
        return list(result.counts)
    return [sum(counts) for counts in zip(*(sense.counts for sense in result.senses), strict=True)]


def has_scores(timeline: Timeline) -> bool:
    """Say whether there is anything to draw. A slice may have scores and no change point."""
    return timeline.status == "ok" and any(row.score is not None for row in timeline)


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
    if sense.first_seen:
        facts.append(f"first seen {sense.first_seen}")
    if sense.first_seen and sense.n_doubtful:
        facts[-1] += f" (after {counted(sense.n_doubtful, 'doubtful line')})"
    if sense.context_words:
        facts.append(f"near {', '.join(sense.context_words)}")
    return facts


def scope_notes(result: Change | Discovery | Timeline | Explanation) -> list[str]:
    """Return sentences on which usages were compared, and which were left out."""
    notes = []
    if result.subset:
        notes.append(f"Only usages in {result.subset}.")
    if result.control:
        notes.append(f"Compared within each value of {result.control}.")
    if result.uncompared:
        notes.append(
            f"Usages left out because their {result.control} is missing, or too rare in a period: "
            f"{result.uncompared:,}."
        )
    if isinstance(result, Change) and result.uncompared_words:
        notes.append(f"Words that this leaves with too few usages: {result.uncompared_words:,}.")
    if not isinstance(result, Change) and result.undated:
        notes.append(f"Undated usages left out: {result.undated:,}.")
    return notes + rough_dates_note(result.roughly_dated)


def rough_dates_note(count: int, items: str = "Usages") -> list[str]:
    """Return a sentence on the usages whose dates are too rough, if there are any."""
    if not count:
        return []
    return [f"{items} left out because no period holds all of their date: {count:,}."]
