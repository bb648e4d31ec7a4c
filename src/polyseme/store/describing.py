"""What `info` says of a store and of its views."""

from collections import Counter

import pyarrow.compute as pc

from polyseme.results.store import ColumnInfo, Info, ViewInfo
from polyseme.store.counts import Catalogue
from polyseme.store.inventories import count_inventories
from polyseme.store.manifest import Manifest, ViewSpec
from polyseme.store.snapshot import Snapshot
from polyseme.store.text import text_of
from polyseme.store.volumes import are_pages

_MOST_VALUES = 100


def describe_store(snapshot: Snapshot) -> Info:
    """Return a store's counts, encoder, views and history."""
    manifest = snapshot.manifest
    # Until something is encoded, the counts by corpus and by column are those of the text.
    counted = snapshot if manifest.segments else Catalogue.beside(snapshot)
    whole = snapshot if manifest.is_encoded and manifest.segments else Catalogue.beside(snapshot)
    columns = []
    for name in whole.metadata_columns:
        counts = Counter(dict.fromkeys(whole.metadata_counts(name), 0))
        counts.update(counted.metadata_counts(name))
        commonest = dict(counts.most_common(_MOST_VALUES))
        columns.append(ColumnInfo(name=name, distinct=len(counts), values=commonest))
    passages = text_of(snapshot).passages(["number", "document", "tokens", "is_listed", "digest"])
    names = pc.if_else(are_pages(passages), passages["document"], passages["number"].cast("string"))
    lacks_text = pc.and_not(passages["digest"].is_null(), passages["is_listed"])
    lacking_text = names.filter(lacks_text)
    return Info(
        usages=len(snapshot),
        labelled=snapshot.labelled,
        tagged=snapshot.tagged,
        saved_words=count_inventories(snapshot),
        words=len(snapshot.vocabulary),
        documents=pc.count_distinct(names).as_py(),
        incomplete=pc.count_distinct(lacking_text).as_py(),
        running_words=pc.sum(passages["tokens"], min_count=0).as_py(),
        corpora=dict.fromkeys(whole.counts("corpora"), 0) | counted.counts("corpora"),
        groupings=dict(sorted(counted.counts("groupings").items())),
        years=whole.year_span,
        language=manifest.language,
        encoder=manifest.encoder,
        default_view=manifest.view().name,
        views=tuple(describe_view(manifest, view) for view in manifest.views),
        segments=len(manifest.segments),
        bytes_on_disk=sum(part.bytes for part in manifest.parts()),
        format=manifest.format,
        columns=tuple(columns),
        history=manifest.history,
    )


def describe_view(manifest: Manifest, view: ViewSpec) -> ViewInfo:
    """Return a view's method and size."""
    arrays = [segment.vectors.get(view.name) for segment in manifest.segments]
    parts = [view.part, *arrays]
    return ViewInfo(
        name=view.name,
        method=view.method,
        axes=view.axes,
        dtype=view.dtype,
        bytes_per_vector=view.bytes_per_vector,
        bytes_on_disk=sum(part.bytes for part in parts if part),
        fitted_on=view.fitted_on,
        variance_kept=view.variance_kept,
    )
