"""Each result's tables as people read them: their titles, columns and formats of numbers.

The terminal, pages and notebooks all draw these. A CSV file has other columns, which users' scripts
rely on: see `reports.files`.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

from polyseme.errors import listing
from polyseme.reprs import shortened
from polyseme.results.base import grids_of
from polyseme.results.evaluation import (
    FREQUENT_USAGES,
    TASK_MEASURE_NAMES,
    Baseline,
    Evaluation,
    MaskAnalysis,
    Score,
)
from polyseme.results.grids import Cell, Column, Grid, Link, columns_of
from polyseme.results.history import Bin, Cluster, Explanation, Shares, Timeline
from polyseme.results.queries import (
    Change,
    Collocates,
    Neighbor,
    Neighbors,
    Sense,
    Senses,
    WordChange,
    Words,
)
from polyseme.results.senses import Review, ReviewLine, WordSense, WordSenseList
from polyseme.results.store import ColumnInfo, Info, Tagging, Training
from polyseme.results.verdicts import review_progress, sense_facts, senses_by_period
from polyseme.text.formatting import (
    CHANGE_MEASURE_NAMES,
    counted,
    format_bytes,
    number,
    probability,
)
from polyseme.types import Usage

_CONTEXT = 90  # characters on each side of a target
_CONTEXT_BESIDE_A_SENSE = 40
_CONTEXT_OF_A_QUESTION = 200
_BAR_WIDTH = 16
_SMALL_SCORE = 0.1  # intervals that all end below it get a third decimal
_LONGEST_VALUE = 23  # characters of metadata
_MASKED_SENSES_SHOWN = 10
# The fields of `Score` that get a column where a task fills them in, with their headers.
_SECONDARY_HEADERS = {
    "precision": "precision",
    "recall": "recall",
    "accuracy": "accuracy",
    "auc": "AUC",
    "change_agreement": "change",
}


def quoted(usage: Usage | Sense, context: int, note: str = "") -> Cell:
    """Return the target with about `context` characters on each side."""
    return Cell(usage.text, note, spans=usage.spans or ((usage.start, usage.end),), context=context)


def citation(usage: Usage) -> str:
    """Return a usage's source, date, sense and id."""
    facts = (usage.document or usage.file, usage.date, usage.sense, f"id {usage.id}")
    return " · ".join(fact for fact in facts if fact)


def _usage_column(usages: Iterable[Usage]) -> Column:
    return Column("usage", [quoted(usage, _CONTEXT, citation(usage)) for usage in usages])


def _usage_grid(title: str, header: str, groups: Iterable[tuple[str, Sequence[Usage]]]) -> Grid:
    """Lay out usages beside the names of their groups."""
    named = [(name, usage) for name, usages in groups for usage in usages]
    if not named:
        return Grid(title)
    names, usages = zip(*named, strict=True)
    return Grid(title, [Column(header, names), _usage_column(usages)])


# Neighbours, senses and words


@grids_of.register
def neighbor_grids(result: Neighbors) -> list[Grid]:
    """Lay out the neighbours of each query."""
    scope = f"usages of {result.word}" if result.word else "usages"
    notes = [f"view {result.view}", result.metric]
    if not result.exact:
        notes.append("approximate")
    if result.reranked:
        notes.append("reranked by full")
    title = f"Nearest {scope} ({', '.join(notes)})"

    by_query: dict[str, list[Neighbor]] = {}
    for neighbor in result:
        by_query.setdefault(neighbor.query, []).append(neighbor)
    if len(by_query) == 1:
        return [_neighbor_grid(title, result)]
    return [Grid(title), *(_neighbor_grid(query, found) for query, found in by_query.items())]


def _neighbor_grid(title: str, neighbors: Sequence[Neighbor]) -> Grid:
    distances = Column("distance", [neighbor.distance for neighbor in neighbors], ".3f")
    return Grid(title, [distances, _usage_column(neighbors)])


@grids_of.register
def sense_grids(result: Senses) -> list[Grid]:
    """Lay out the chosen senses, and then the evidence for each."""
    columns = [
        Column("word", [row.word for row in result]),
        Column("sense", [Cell(row.sense or "-", row.gloss or "") for row in result]),
        Column("source", [row.source for row in result]),
        Column("confidence", [row.confidence for row in result], ".2f"),
        Column("usage", [quoted(row, _CONTEXT_BESIDE_A_SENSE) for row in result]),
    ]
    grids = [Grid(f"Senses (view {result.view}, {result.metric})", columns)]
    for row in result:
        if row.evidence:
            grids.append(_neighbor_grid(f"Nearest usages of {row.sense}", row.evidence))
    return grids


@grids_of.register
def word_grids(result: Words) -> list[Grid]:
    """Lay out the words per million, or as counts where the running words are unknown."""
    scope = f" in {result.subset}" if result.subset else ""
    columns = [
        Column("word", [row.word for row in result]),
        Column("count", [row.count for row in result], ","),
    ]
    if result.tokens is None:
        for place, period in enumerate(result.periods):
            columns.append(Column(period, [row.counts[place] for row in result], ","))
        return [Grid(f"Counts of the words{scope}", columns)]
    columns.append(Column("overall", [row.per_million for row in result], ",.1f"))
    for place, period in enumerate(result.periods):
        columns.append(Column(period, [row.per_million_by_period[place] for row in result], ",.1f"))
    title = f"Frequencies per million{scope}, of {counted(result.tokens, 'running word')}"
    return [Grid(title, columns)]


@grids_of.register
def collocate_grids(result: Collocates) -> list[Grid]:
    """Lay out the collocates, under a title that says what they rest on."""
    scope = f" in {result.subset}" if result.subset else ""
    lines = counted(result.lines, "line")
    if result.frequency > result.lines:
        lines = f"a sample of {lines}, of about {result.frequency:,}"
    name = result.word if result.sense is None else f"{result.word} ({result.sense})"
    columns = [
        Column("word", [row.word for row in result]),
        Column("count", [row.count for row in result], ","),
        Column("frequency", [row.frequency for row in result], ","),
        Column("logDice", [row.log_dice for row in result], ".2f"),
    ]
    return [Grid(f"Within {counted(result.window, 'word')} of {name}{scope}: {lines}", columns)]


# A word's senses, and their review


@grids_of.register
def word_sense_grids(result: WordSenseList) -> list[Grid]:
    """Lay out a word's senses."""
    return [word_sense_grid(result.word, result)]


def word_sense_grid(
    word: str, senses: Sequence[WordSense], keys: Mapping[str, str] | None = None
) -> Grid:
    """Lay out senses by their numbers, or by the keys that choose them."""
    meanings = [row.definition or (row.typical and quoted(row.typical, _CONTEXT)) for row in senses]
    marks = [keys[row.sense] if keys else row.number for row in senses]
    columns = [
        Column("key" if keys else "number", marks, str),
        Column("sense", [row.sense for row in senses]),
        Column("usages", [row.n for row in senses], ","),
        Column("labelled", [row.labelled for row in senses], ","),
        Column("definition or typical line", meanings),
    ]
    if any(row.similar_words for row in senses):
        columns.insert(2, Column("like", [", ".join(row.similar_words) for row in senses]))
    return Grid(f"Senses of {word}", columns)


@grids_of.register
def review_grids(result: Review) -> list[Grid]:
    """Lay out the senses to choose from, and then the lines to answer."""
    columns = [
        Column("guess", [line.tag for line in result]),
        Column("confidence", [line.confidence for line in result], ".2f"),
        Column("usage", [question(line) for line in result]),
    ]
    lines = Grid(review_progress(result), columns if result else ())
    return [word_sense_grid(result.word, result.senses), lines]


def question(line: ReviewLine) -> Cell:
    """Return a line to answer, with why it is asked."""
    reason = f"perhaps the earliest of {line.tag}" if line.reason == "earliest" else line.reason
    return quoted(line, _CONTEXT_OF_A_QUESTION, f"{reason} · {citation(line)}")


# Change


@grids_of.register
def change_grids(result: Change) -> list[Grid]:
    """Lay out a ranking, and then the sentences that set each word's periods apart."""
    grids = [ranking_grid(result)]
    for row in result:
        if row.examples_from or row.examples_to:
            examples = zip(result.between, (row.examples_from, row.examples_to), strict=True)
            grids.append(_usage_grid(row.word, "period", examples))
    return grids


def ranking_grid(result: Change) -> Grid:
    """Lay out the words by their change. Columns that would be empty are left out."""
    first, second = result.between
    columns = [
        Column("word", [Cell(row.word, link={"word": row.word}) for row in result]),
        Column("score", [row.score for row in result], "z.3f"),
    ]
    if any(row.p is not None for row in result):
        columns += [
            _interval_column(result),
            Column("p", [row.p for row in result], probability),
            Column("q", [row.q for row in result], probability),
        ]
    if result.measure != "apd":
        columns.append(Column("APD", [row.apd for row in result], ".3f"))
    within = [f"{number(row.within_from, '.2f')} {number(row.within_to, '.2f')}" for row in result]
    earlier = [_count(row.n_from, {"word": row.word, "period": first}) for row in result]
    later = [_count(row.n_to, {"word": row.word, "period": second}) for row in result]
    columns += [
        # The other measures allow for the spread within a period, and APD can't be read without it.
        Column("within", within, str, long_header="APD within", is_detail=result.measure != "apd"),
        Column("n from", earlier, ",", long_header=first),
        Column("n to", later, ",", long_header=second),
    ]
    notes = [", ".join(row.flags) if row.status == "ok" else row.status for row in result]
    if any(notes):
        long_header = "may be an artefact of" if all(row.status == "ok" for row in result) else ""
        columns.append(Column("notes", notes, long_header=long_header))
    return Grid(f"Change from {first} to {second} {_method(result)}", columns)


@grids_of.register
def timeline_grids(result: Timeline) -> list[Grid]:
    """Lay out each period's distance from the first, and then the shares of any senses."""
    return [period_grid(result), *([shares_grid(result)] if result.senses else [])]


def period_grid(result: Timeline) -> Grid:
    """Lay out each period's distance from the first, with a bar."""
    highest = max((row.score or 0 for row in result), default=0) or 1
    bars = [
        row.status if row.score is None else "█" * round(_BAR_WIDTH * row.score / highest)
        for row in result
    ]
    columns = [
        Column("period", [row.period for row in result]),
        Column("usages", [_count(row.n, {"period": row.period}) for row in result], ","),
        Column("documents", [row.documents for row in result], ","),
        Column("score", [row.score for row in result], "z.3f"),
        _interval_column(result),
        Column("step", [row.step for row in result], "z.3f"),
        Column("within", [row.within for row in result], ".3f", is_detail=True),
        Column("", bars),
    ]
    title = f"{', '.join(result.forms)}: distance from the first period {_method(result)}"
    return Grid(title, columns)


@grids_of.register
def explanation_grids(result: Explanation) -> list[Grid]:
    """Lay out each sense's share of each period, and then each sense's sentences."""
    grids = [shares_grid(result)]
    for sense in result:
        usages = {"typical": sense.typical, "earliest": sense.earliest, "unsure": sense.doubtful}
        grids.append(_usage_grid(sense_heading(sense), "", usages.items()))
    return grids


def shares_grid(result: Timeline | Explanation) -> Grid:
    """Lay out the periods and their usages, and then a column for each sense's share."""
    if isinstance(result, Explanation):
        title = f"Senses of {', '.join(result.forms)} (view {result.view}, {result.metric})"
    elif result.control:
        title = f"Senses, in the values of {result.control} that every period has"
    else:
        title = "Senses"
    periods, counts, senses = senses_by_period(result)
    title += ": share (95% interval)"
    if any(figure is not None for sense in senses for figure in sense.per_million):
        title += ", and usages in a million words"
    usages = [_count(n, {"period": period}) for period, n in zip(periods, counts, strict=True)]
    header = "subset" if getattr(result, "by", None) else "period"
    columns = [Column(header, periods), Column("usages", usages, ",")]
    return Grid(title, columns + [_share_column(sense, periods) for sense in senses if sense.n])


@grids_of.register
def tidy_grids(result: Shares) -> list[Grid]:
    """Lay out a row for each word, sense, period and value. Empty columns are left out."""
    columns = [
        *columns_of(result, ["word", "sense", "period"]),
        Column(result.by or "", [row.value for row in result]),
        Column("n", [row.n for row in result], ","),
        Column("of", [row.n_of_word for row in result], ","),
        Column("share (95%)", [share_text(row.share, row.low, row.high) for row in result], str),
        Column("p", [row.p for row in result], probability),
        Column("notes", [None if row.status == "ok" else row.status for row in result]),
    ]
    return [Grid("", [each for each in columns if any(value is not None for value in each.values)])]


def share_text(share: float | None, low: float | None, high: float | None) -> str:
    """Return a share with its interval, such as `38% (29-47)`."""
    if share is None or low is None or high is None:
        return "-"
    return f"{share:.0%} ({math.floor(100 * low)}-{math.ceil(100 * high)})"


def _share_column(sense: Cluster, periods: Sequence[str]) -> Column:
    cells = []
    for place, period in enumerate(periods):
        rate = sense.per_million[place]
        note = "" if rate is None else f"{rate:6,.1f}"
        link: Link | None = (
            {"sense": sense.number, "period": period} if sense.counts[place] else None
        )
        share = share_text(sense.shares[place], sense.low[place], sense.high[place])
        cells.append(Cell(share, note, link=link))
    return Column(sense.sense, cells, ".0%", link={"sense": sense.number})


def sense_heading(sense: Cluster) -> str:
    """Return a sense's name, its facts and its definition in one line."""
    heading = f"{sense.sense}: {', '.join(sense_facts(sense))}"
    return f'{heading}. "{sense.definition}"' if sense.definition else heading


def _method(result: Change | Timeline) -> str:
    return f"(view {result.view}, {result.metric} {CHANGE_MEASURE_NAMES[result.measure]})"


def _count(usages: int, link: Link) -> Cell:
    return Cell(f"{usages:,}", link=link if usages else None)


def _interval_column(rows: Sequence[WordChange | Bin]) -> Column:
    form = "z.3f" if all((row.high or 0) < _SMALL_SCORE for row in rows) else "z.2f"
    intervals = ["-" if row.low is None else f"{row.low:{form}}..{row.high:{form}}" for row in rows]
    return Column("95%", intervals, str, long_header="95% interval")


# A store, and its model


@grids_of.register
def info_grids(store: Info) -> list[Grid]:
    """Lay out the views, and then any columns of metadata."""
    views = store.views
    names = [
        view.name + (" (default)" if view.name == store.default_view else "") for view in views
    ]
    of_views = [
        Column("view", names),
        Column("axes", [view.axes for view in views], "d"),
        Column("bytes", [view.bytes_per_vector for view in views], ","),
        Column("on disk", [view.bytes_on_disk for view in views], format_bytes),
        Column("variance", [view.variance_kept for view in views], ".0%"),
        Column("fitted on", [view.fitted_on or "-" for view in views]),
    ]
    of_metadata = [
        Column("column", [column.name for column in store.columns]),
        Column("values", [column.distinct for column in store.columns], ","),
        Column("commonest", [_commonest(column) for column in store.columns]),
    ]
    return [Grid("", of_views), Grid("", of_metadata)] if store.columns else [Grid("", of_views)]


def _commonest(column: ColumnInfo) -> str:
    counts = column.values.items()
    return listing((f"{shortened(value, _LONGEST_VALUE)} ({n:,})" for value, n in counts), 3)


@grids_of.register
def tagging_grids(result: Tagging) -> list[Grid]:
    """Lay out how many usages each sense got."""
    columns = [
        Column("word", [row.word for row in result]),
        Column("sense", [row.tag for row in result]),
        Column("usages", [row.n for row in result], ","),
        Column("confidence", [row.confidence for row in result], ".2f"),
        Column("fit", [row.fit for row in result], ".2f"),
        Column("definition", [row.definition for row in result]),
    ]
    return [Grid("Tags", columns)]


@grids_of.register
def training_grids(result: Training) -> list[Grid]:
    """Lay out the score after each epoch."""
    title = f"Trained on {result.items:,} {result.item_name}, with {result.held_out:,} held out"
    epochs = Column("epoch", [row.epoch for row in result], "d")
    return [Grid(title, [epochs, Column(result.measure, [row.score for row in result], ".3f")])]


# An evaluation


@grids_of.register
def evaluation_grids(result: Evaluation) -> list[Grid]:
    """Lay out the scores under each metric, and then any analyses of sense masks."""
    advice = result.recommendation
    grids = []
    for metric in result.metrics:
        scores = [row for row in result if row.metric == metric]
        tables = {f"{metric} distance": _score_columns(result, scores)}
        if result.task == "wsd":
            entries: list[Score | Baseline] = [*scores, *result.baselines]
            if scores[0].by_set:
                tables[f"F1 by data set, {metric} distance"] = _f1_columns(entries, "by_set")
            if scores[0].by_pos or not scores[0].by_set:  # the baselines must show somewhere
                tables[f"F1 by part of speech, {metric} distance"] = _f1_columns(entries, "by_pos")
        if result.task == "senses":
            title = f"Against one cluster a word, {metric} distance"
            tables[title] = _cluster_columns(scores, result.baselines[0])
        places = {(row.view, row.metric): place for place, row in enumerate(scores)}
        chosen = places.get((advice.view, advice.metric)) if advice.view and advice.metric else None
        grids += [Grid(title, columns, chosen) for title, columns in tables.items()]
    return grids + (_analysis_grids(result.analyses) if result.analyses else [])


def _score_columns(result: Evaluation, scores: Sequence[Score]) -> list[Column]:
    differences = ["" if row.view == "full" else row.difference for row in scores]
    intervals = ["" if row.view == "full" else row.interval for row in scores]
    columns = [
        Column("view", [row.view for row in scores]),
        Column("axes", [f"*{row.axes}" if row.cut_to_rank else row.axes for row in scores], "d"),
        Column("bytes", [row.bytes_per_vector for row in scores], ","),
        Column("+ index", [row.index_bytes_per_vector for row in scores], ","),
        Column(TASK_MEASURE_NAMES[result.measure], [row.score for row in scores], ".3f"),
        Column("vs full", differences, "+z.3f"),
        Column("95% interval", intervals, _signed_interval),
    ]
    repeats = {result.measure}
    # Where every instance is answered, precision and recall are both F1.
    if all(row.precision == row.recall for row in result):
        repeats |= {"precision", "recall"}
    for field, header in _SECONDARY_HEADERS.items():
        if field not in repeats and any(getattr(row, field) is not None for row in result):
            columns.append(Column(header, [getattr(row, field) for row in scores], ".3f"))
    return [*columns, Column("query ms", [row.query_seconds for row in scores], _milliseconds)]


def _signed_interval(interval: tuple[float, float] | None) -> str:
    return " to ".join(f"{end:+z.3f}" for end in interval or ())


def _milliseconds(seconds: float) -> str:
    return format(1000 * seconds, ",.1f" if seconds < 0.01 else ",.0f")


def _f1_columns(entries: Sequence[Score | Baseline], field: str) -> list[Column]:
    """Lay out the F1 of views and baselines on each part of the data that `field` names."""
    names = [entry.view if isinstance(entry, Score) else entry.name for entry in entries]
    parts = _figure_columns(names, [getattr(entry, field) for entry in entries])
    return [*parts, Column("all", [entry.score for entry in entries], ".3f")]


def _cluster_columns(scores: Sequence[Score], baseline: Baseline) -> list[Column]:
    """Lay out both measures of the clusters, each with the interval of its gain on the baseline."""
    entries: list[Score | Baseline] = [*scores, baseline]
    b_cubed_gains = [row.b_cubed_gain_interval for row in scores]
    return [
        Column("view", [*(row.view for row in scores), baseline.name]),
        Column("clusters", [*(row.clusters for row in scores), 1], ".1f"),
        Column("ARI", [entry.score for entry in entries], ".3f"),
        Column("gain (95%)", [*(row.gain_interval for row in scores), None], _signed_interval),
        Column("B-cubed", [entry.b_cubed for entry in entries], ".3f"),
        Column("its gain (95%)", [*b_cubed_gains, None], _signed_interval),
    ]


def _analysis_grids(analyses: Sequence[MaskAnalysis]) -> list[Grid]:
    first = analyses[0]
    senses = counted(first.frequent_senses, "sense")
    figures = {
        f"Cosine within {senses} of over {FREQUENT_USAGES} usages": [
            analysis.cosine for analysis in analyses
        ],
        "The same, on usages held out from training": [
            analysis.held_out_cosine for analysis in analyses
        ],
        "Spearman of sense means' cosines with WordNet path similarity": [
            analysis.path_correlation for analysis in analyses
        ],
        "With only the discarded axes kept": [
            {"F1": analysis.discarded_only_score} for analysis in analyses
        ],
    }
    views = [analysis.view for analysis in analyses]
    grids = [Grid(title, _figure_columns(views, by_view)) for title, by_view in figures.items()]

    commonest = list(first.masked_by_sense)[:_MASKED_SENSES_SHOWN]
    masked = [Column("senses", [*first.masked_by_pos, *commonest])]
    for analysis in analyses:
        means = map(analysis.masked_by_pos.get, first.masked_by_pos)
        counts = map(analysis.masked_by_sense.get, commonest)
        masked.append(Column(analysis.view, [*means, *counts], ".0f"))
    return [*grids, Grid("Axes masked", masked)]


def _figure_columns(
    views: Sequence[str], figures: Sequence[Mapping[str, float | None]]
) -> list[Column]:
    """Lay out a row for each view, with a column for each of its named figures."""
    named = [Column(name, [each[name] for each in figures], ".3f") for name in figures[0]]
    return [Column("view", views), *named]
