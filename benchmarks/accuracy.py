"""WSD on SemCor and change on DWUG EN with the default encoder: full vectors beside PCA 10%."""

from harness import arguments, markdown_table, polyseme


def build(store, corpus):
    polyseme("index", store, corpus)
    view = polyseme("compress", store, "--method", "pca", "--percent", 10)
    return polyseme("info", store), view["name"]


def main():
    args = arguments(__doc__).parse_args()
    semcor, dwug = args.stores / "semcor", args.stores / "dwug_en"
    test_set = args.data / "wsd_eval/Evaluation_Datasets/ALL/ALL.data.xml"

    info, view = build(semcor, args.data / "semcor3.0")
    wordnet = args.data / "wordnet3.0"
    wsd = polyseme("evaluate", "wsd", semcor, test_set, "--wordnet", wordnet, "--views", view)
    build(dwug, args.data / "dwug_en")
    periods = ("--from", 1, "--to", 2)
    change = polyseme("evaluate", "change", dwug, args.data / "dwug_en", *periods, "--views", view)

    print(f"SemCor: {info['labelled']:,} labelled usages, {info['encoder']['precision']}\n")
    rows = [
        [
            w["view"],
            w["bytes_per_vector"],
            w["metric"],
            f"{100 * w['score']:.1f}",
            f"{c['score']:.3f}",
        ]
        for w, c in zip(wsd["rows"], change["rows"], strict=True)
    ]
    print(markdown_table(["view", "bytes", "metric", "WSD F1, ALL", "Spearman, DWUG EN"], rows))


if __name__ == "__main__":
    main()
