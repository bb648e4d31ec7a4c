"""The SWT paper's Figure 2: WSD by each layer of bert-base, with and without sense masks."""

from harness import SEMCOR, WORDNET, WSD_TEST_SET, arguments, markdown_table, polyseme

LAYERS = range(13)


def main():
    args = arguments(__doc__).parse_args()
    store = args.stores / "semcor_layers"
    polyseme("index", store, args.data / SEMCOR, "--layers", "0-12", "--combine", "concat")
    task = [args.data / WSD_TEST_SET, "--wordnet", args.data / WORDNET, "--metric", "cosine"]
    result = polyseme("evaluate", "wsd", store, *task, "--by-layer")
    scores = {row["view"]: 100 * row["score"] for row in result["rows"]}
    whole = [scores[f"layer:{layer}"] for layer in LAYERS]
    masked = [scores[f"layer:{layer}+swt:95%"] for layer in LAYERS]
    rows = [
        ["all axes", *(f"{score:.1f}" for score in whole)],
        ["5% masked", *(f"{score:.1f}" for score in masked)],
    ]
    print(markdown_table(["layer", *LAYERS], rows))


if __name__ == "__main__":
    main()
