"""Every evaluation on the results page, as commands. Each suite maps a name to its JSON."""

from harness import polyseme
from semeval_samples import LANGUAGES, lay_out

XLMR = ("--model", "FacebookAI/xlm-roberta-base")
MARKER = (*XLMR, "--pooling", "marker")
SWEEP = [f"{method}:{size}%" for method in ("pca", "ica") for size in (5, 10, 20, 50, 100)]
SENSE_SWEEP = [f"sense:{axes}:int8" for axes in (16, 32, 64, 128)]
CONTROLS = ["pca:10%:int8", "pca-whitened:10%", "random:10%"]
VIEWS = ("--views", ",".join(SWEEP + CONTROLS))
AS_IN_THE_PAPER = ("--fit-on", "scored", *VIEWS)
PERIODS = ("--from", 1, "--to", 2)
AM2ICO = ("de", "ru", "ja", "zh", "ar", "ko", "fi", "tr", "id", "eu")


def wic(data, store, *encoder):
    files = data / "wic/test/test.data.txt", "--dev", data / "wic/dev/dev.data.txt"
    return polyseme("evaluate", "wic", store, *files, *encoder, *AS_IN_THE_PAPER)


def dwug(store, folder, gold, *encoder):
    polyseme("index", store, folder, *encoder)
    return polyseme("evaluate", "change", store, gold, *PERIODS, "--fit-on", "store", *VIEWS)


def semeval(data, stores, language, name, *encoder):
    corpora, store = stores / f"semeval_{language}_corpora", stores / name
    gold = lay_out(data, language, corpora)
    polyseme("index", store, corpora, "--targets", corpora / "targets.txt", *encoder)
    return polyseme("evaluate", "change", store, gold, *PERIODS, *AS_IN_THE_PAPER)


def readme_figure(data, stores):
    """The default sweep on DWUG EN. Returns the path of its first figure."""
    figures = "--figures", stores / "figures"
    polyseme(
        "evaluate",
        "change",
        stores / "dwug_en",
        data / "dwug_en",
        *PERIODS,
        *figures,
        "--views",
        ",".join(SENSE_SWEEP + SWEEP),
    )
    return stores / "figures/change-score-by-size.png"


def english(data, stores):
    polyseme("index", stores / "semcor", data / "semcor3.0")
    test_set = data / "wsd_eval/Evaluation_Datasets/ALL/ALL.data.xml"
    wordnet = "--wordnet", data / "wordnet3.0"
    semeval_gold = data / "semeval2020_task1/test_data_truth/task2/english.txt"
    return {
        "WSD F1": polyseme("evaluate", "wsd", stores / "semcor", test_set, *wordnet, *VIEWS),
        "WiC AUC": wic(data, stores / "pairs_bert"),
        "DWUG EN": dwug(stores / "dwug_en", data / "dwug_en", data / "dwug_en"),
        "SemEval gold": dwug(stores / "dwug_en", data / "dwug_en", semeval_gold),
    }


def multilingual_pairs(data):
    mcl = data / "mcl_wic/MCL-WiC/dev/multilingual"
    return {
        **{
            f"XL-WiC {x}": data / f"xlwic/xl-lexeme_dev/dev.{x}-{x}.xl.data"
            for x in ("de", "fr", "it")
        },
        **{f"MCL-WiC {x}": mcl / f"dev.{x}-{x}.data" for x in ("ar", "en", "fr", "ru", "zh")},
        **{f"AM2iCo {x}": data / f"am2ico/data/{x}/dev.tsv" for x in AM2ICO},
    }


def word_in_context(data, stores):
    store = stores / "pairs_xlmr"
    return {
        "WiC en": wic(data, store, *XLMR),
        "WiC en, marker": wic(data, stores / "pairs_marker", *MARKER),
        **{
            name: polyseme("evaluate", "wic", store, path, *AS_IN_THE_PAPER)
            for name, path in multilingual_pairs(data).items()
        },
    }


def change(data, stores):
    return {
        "SemEval en, marker": semeval(data, stores, "en", "semeval_en_marker", *MARKER),
        **{f"SemEval {x}": semeval(data, stores, x, f"semeval_{x}", *XLMR) for x in LANGUAGES},
        "DWUG de": dwug(stores / "dwug_de", data / "dwug_de", data / "dwug_de", "--language", "de"),
    }
