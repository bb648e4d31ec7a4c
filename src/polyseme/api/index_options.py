"""The options of indexing, with their defaults and checks. `Store.index` says what each means."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from polyseme.api.base_options import Options
from polyseme.compress.methods import PCA, SenseAxes
from polyseme.errors import InputError, option
from polyseme.indexer.planning.strata import Strata
from polyseme.old_checks import require_choice
from polyseme.readers.dates.names import check_date_pattern
from polyseme.runtime.executor import check_placement
from polyseme.types import BRACKETS, DATE_ORDERS, Brackets, DateOrder, PathLike

# How many axes a small store keeps, unless the command names a number.
SMALL_AXES = 32


@dataclass(frozen=True, kw_only=True)
class IndexOptions(Options):
    """The options of `Store.index`."""

    corpus: str | None = None
    targets: PathLike | Iterable[str] | None = None
    max_per_word: int | None = None
    seed: int = 0
    language: str | None = None
    columns: Mapping[str, str] | None = None
    date_order: DateOrder | None = None
    brackets: Brackets = "auto"
    encoding: str | None = None
    strict: bool = False
    replace: bool = False
    small: SenseAxes | PCA | None = None
    workers: int | None = None
    scheduler: str | None = None
    metadata: PathLike | None = None
    date_pattern: str | None = None
    sample: int | None = None
    top: int | None = None
    strata: str | None = None
    context: int = 2
    dry_run: bool = False

    def __post_init__(self) -> None:
        check_placement(self.workers, self.scheduler)
        self._check_sampling()
        self._require_whole("context", least=0)
        if self.date_pattern is not None:
            check_date_pattern(self.date_pattern)
        if self.corpus is not None and not (self.corpus.strip() and self.corpus.isprintable()):
            raise InputError(f"{self.corpus!r} can't name a corpus. Use visible characters.")
        if self.date_order:
            require_choice("date_order", self.date_order, DATE_ORDERS)
        require_choice("brackets", self.brackets, BRACKETS)
        self._require_whole("seed", least=0)

    def _check_sampling(self) -> None:
        for name in ("max_per_word", "sample", "top"):
            if getattr(self, name) is not None:
                self._require_whole(name, least=1)
        if self.sample and self.max_per_word:
            raise InputError(f"Give {option('sample')} or {option('max_per_word')}, but not both.")
        if self.strata is not None:
            Strata.parse(str(self.strata))
            if not (self.sample or self.max_per_word):
                raise InputError(f"{option('strata')} divides a sample. Add {option('sample')}.")
