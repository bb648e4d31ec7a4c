"""The spaCy component `polyseme`. Only spaCy imports this, through the package's entry point."""

from operator import attrgetter

from spacy.language import Language
from spacy.tokens import Doc, Token

from polyseme.api.store import Store
from polyseme.errors import InputError

Token.set_extension("sense", default=None, force=True)
Token.set_extension("gloss", default=None, force=True)


@Language.factory(
    "polyseme",
    default_config={"store": None, "view": None, "wordnet": None, "dictionary": None},
    assigns=["token._.sense", "token._.gloss"],
)
class SenseTagger:
    """Gives a document's content words the senses that `View.disambiguate` finds in its text."""

    def __init__(
        self,
        nlp: Language,
        name: str,
        store: str | None,
        view: str | None,
        wordnet: str | None,
        dictionary: str | None,
    ) -> None:
        if store is None:
            raise InputError('Name a store: nlp.add_pipe("polyseme", config={"store": "PATH"}).')
        self._view = Store.open(store, progress=False).view(view)
        self._wordnet = wordnet
        self._dictionary = dictionary

    def __call__(self, doc: Doc) -> Doc:
        rows = self._view.disambiguate(
            texts=doc.text, wordnet=self._wordnet, dictionary=self._dictionary
        )
        for row in filter(attrgetter("sense"), rows):
            # Where spaCy divides the text in another way, each token that the word touches counts.
            for token in doc.char_span(row.start, row.end, alignment_mode="expand") or ():
                token._.sense = row.sense
                token._.gloss = row.gloss
        return doc
