"""WSD on SemCor and change on DWUG EN with BERT base: full vectors beside PCA 10%."""

from harness import BERT, SEMCOR, WORDNET, WSD_TEST_SET, arguments, markdown_table, polyseme
from suites import PERIODS


def build(store, corpus):
    """Index a corpus and compress it, and return the view's name."""
    polyseme("index", store, corpus, *BERT)
    return polyseme("compress", store, "--method", "pca", "--percent", 10)["name"]


def main():
    args = arguments(__doc__).parse_args()
    semcor = args.stores / "semcor"
    view = build(semcor, args.data / SEMCOR)
    wsd_task = [args.data / WSD_TEST_SET, "--wordnet", args.data / WORDNET]
    wsd = polyseme("evaluate", "wsd", semcor, *wsd_task, "--views", view)

    dwug = args.stores / "dwug_en"
    build(dwug, args.data / "dwug_en")
    change = polyseme("evaluate", "change", dwug, args.data / "dwug_en", *PERIODS, "--views", view)

    rows = []
    for wsd_row, change_row in zip(wsd["rows"], change["rows"], strict=True):
        setting = [wsd_row["view"], wsd_row["bytes_per_vector"], wsd_row["metric"]]
        rows.append([*setting, f"{100 * wsd_row['score']:.1f}", f"{change_row['score']:.3f}"])
    info = polyseme("info", semcor)
    print(f"SemCor: {info['labelled']:,} labelled usages, {info['encoder']['precision']}\n")
    print(markdown_table(["view", "bytes", "metric", "WSD F1, ALL", "Spearman, DWUG EN"], rows))


if __name__ == "__main__":
    main()
