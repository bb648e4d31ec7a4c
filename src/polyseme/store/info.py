"""What a store holds, in figures."""

from polyseme.results.store import ColumnInfo, Info, ViewInfo
from polyseme.store.manifest import Manifest, ViewSpec
from polyseme.store.snapshot import Snapshot

_MOST_VALUES = 100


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


def describe_store(snapshot: Snapshot) -> Info:
    """Return a store's counts, encoder and views."""
    manifest = snapshot.manifest
    return Info(
        usages=len(snapshot),
        labelled=snapshot.labelled,
        tagged=snapshot.tagged,
        words=len(snapshot.vocabulary),
        corpora=dict(snapshot.counts("corpora")),
        groupings=dict(sorted(snapshot.counts("groupings").items())),
        years=snapshot.year_span,
        language=manifest.language,
        encoder=manifest.encoder,
        default_view=manifest.view().name,
        views=tuple(describe_view(manifest, view) for view in manifest.views),
        segments=len(manifest.segments),
        bytes_on_disk=sum(part.bytes for part in manifest.parts()),
        format=manifest.format,
        columns=tuple(_describe_column(snapshot, name) for name in snapshot.metadata_columns),
    )


def _describe_column(snapshot: Snapshot, name: str) -> ColumnInfo:
    counts = snapshot.metadata_counts(name)
    return ColumnInfo(
        name=name, distinct=len(counts), values=dict(counts.most_common(_MOST_VALUES))
    )
