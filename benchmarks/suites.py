"""Every evaluation on the results page, as commands. Each suite maps a name to its JSON."""

from harness import BERT, SEMCOR, SEMEVAL_GOLD, WIC_TEST_SET, WORDNET, WSD_TEST_SET, XLMR, polyseme
from semeval_samples import LANGUAGES, lay_out

MARKER = (*XLMR, "--pooling", "marker")
SWEEP = [f"{method}:{size}%" for method in ("pca", "ica") for size in (5, 10, 20, 50, 100)]
SENSE_SWEEP = [f"sense:{axes}:int8" for axes in (16, 32, 64, 128)]
CONTROLS = ["pca:10%:int8", "pca-whitened:10%", "random:10%"]
VIEWS = ("--views", ",".join(SWEEP + CONTROLS))
AS_IN_THE_PAPER = ("--fit-on", "scored", *VIEWS)
PERIODS = ("--from", 1, "--to", 2)


def wic(data, store, *encoder_flags):
    """Score English WiC's test set, with the threshold from its development set."""
    files = [data / WIC_TEST_SET, "--dev", data / "wic/dev/dev.data.txt"]
    return polyseme("evaluate", "wic", store, *files, *encoder_flags, *AS_IN_THE_PAPER)


def dwug(store, folder, gold, *encoder_flags):
    """Index a DWUG data set, and score its change against `gold`."""
    polyseme("index", store, folder, *encoder_flags)
    return polyseme("evaluate", "change", store, gold, *PERIODS, "--fit-on", "store", *VIEWS)


def index_semeval(data, store, language, *encoder_flags):
    """Index the samples of one language of SemEval-2020, and return their graded gold."""
    corpora = store.with_name(f"semeval_{language}_corpora")
    gold = lay_out(data, language, corpora)
    polyseme("index", store, corpora, "--targets", corpora / "targets.txt", *encoder_flags)
    return gold


def semeval(data, store, language, *encoder_flags):
    """Index the samples of one language of SemEval-2020, and score their change."""
    gold = index_semeval(data, store, language, *encoder_flags)
    return polyseme("evaluate", "change", store, gold, *PERIODS, *AS_IN_THE_PAPER)


def readme_figure(data, stores):
    """Run the default sweep on DWUG EN, and return the path of its first figure."""
    figures = stores / "figures"
    flags = [*PERIODS, "--figures", figures, "--views", ",".join(SENSE_SWEEP + SWEEP)]
    polyseme("evaluate", "change", stores / "dwug_en", data / "dwug_en", *flags)
    return figures / "change-score-by-size.png"


def english(data, stores):
    """Score BERT base on all three tasks."""
    polyseme("index", stores / "semcor", data / SEMCOR, *BERT)
    wsd_task = [data / WSD_TEST_SET, "--wordnet", data / WORDNET]
    semeval_gold = data / SEMEVAL_GOLD / "english.txt"
    return {
        "WSD F1": polyseme("evaluate", "wsd", stores / "semcor", *wsd_task, *VIEWS),
        "WiC AUC": wic(data, stores / "pairs_bert", *BERT),
        "DWUG EN": dwug(stores / "dwug_en", data / "dwug_en", data / "dwug_en", *BERT),
        "SemEval gold": dwug(stores / "dwug_en", data / "dwug_en", semeval_gold, *BERT),
    }


def multilingual_pairs(data):
    """Return the files of word-in-context pairs beyond English WiC, by their data set's name."""
    files = {}
    for code in ("de", "fr", "it"):
        files[f"XL-WiC {code}"] = data / f"xlwic/xl-lexeme_dev/dev.{code}-{code}.xl.data"
    for code in ("ar", "en", "fr", "ru", "zh"):
        files[f"MCL-WiC {code}"] = data / f"mcl_wic/MCL-WiC/dev/multilingual/dev.{code}-{code}.data"
    for code in ("de", "ru", "ja", "zh", "ar", "ko", "fi", "tr", "id", "eu"):
        files[f"AM2iCo {code}"] = data / f"am2ico/data/{code}/dev.tsv"
    return files


def word_in_context(data, stores):
    """Score XLM-R on the pairs of every language."""
    store = stores / "pairs_xlmr"
    results = {
        "WiC en": wic(data, store, *XLMR),
        "WiC en, marker": wic(data, stores / "pairs_marker", *MARKER),
    }
    for name, path in multilingual_pairs(data).items():
        results[name] = polyseme("evaluate", "wic", store, path, *AS_IN_THE_PAPER)
    return results


def change(data, stores):
    """Score XLM-R on the change of every language."""
    results = {"SemEval en, marker": semeval(data, stores / "semeval_en_marker", "en", *MARKER)}
    for code in LANGUAGES:
        results[f"SemEval {code}"] = semeval(data, stores / f"semeval_{code}", code, *XLMR)
    german = data / "dwug_de"
    results["DWUG de"] = dwug(stores / "dwug_de", german, german, "--language", "de", *XLMR)
    return results
