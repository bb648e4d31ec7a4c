"""A form's lemma, and whether it is a function word."""

import re
from functools import cache

from polyseme.text.words import fold_word

CAPITALISING_NOUNS = ("de", "lb")  # where a capital is no sign of a name

_FINAL_SIGMA = re.compile("\N{GREEK SMALL LETTER SIGMA}$")
# WordNet's rules for regular inflections (Morphy): an ending, and what the lemma has in its place.
_ENGLISH_ENDINGS: dict[str, list[tuple[str, str]]] = {
    "NOUN": [
        ("s", ""),
        ("ses", "s"),
        ("xes", "x"),
        ("zes", "z"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("men", "man"),
        ("ies", "y"),
    ],
    "VERB": [
        ("s", ""),
        ("ies", "y"),
        ("es", "e"),
        ("es", ""),
        ("ed", "e"),
        ("ed", ""),
        ("ing", "e"),
        ("ing", ""),
    ],
    "ADJ": [("er", ""), ("est", ""), ("er", "e"), ("est", "e")],
    "ADV": [],
}


# WordNet knows these function words only as something else: `he` is helium, and `or` is Oregon.
_MISREAD = """
a an the this that these those i me my he him his she her it its we us our you your they them their
who whom whose which what at as by for from in into of on to with and or but nor if so than can
could may might must shall should will would
"""
MISREAD_BY_WORDNET = frozenset(_MISREAD.split())
# Articles, pronouns, prepositions, conjunctions, auxiliaries and particles. Stop lists won't do:
# they were made for web search, and hold words such as `line`, `Recht`, `état` and `война`.
_FUNCTION_WORDS = {
    "en": _MISREAD
    + """
each every either neither some any no none all both another other others such same own much many
more most few fewer less least several enough mine myself yours yourself yourselves himself hers
herself itself ours ourselves theirs themselves one ones oneself thou thee thy thine thyself ye
whoever whatever whichever whatsoever when where why how whenever wherever however whence whither
whether whereby wherein whereas whereof whereupon somebody someone something anybody anyone anything
everybody everyone everything nobody nothing about above across after against along amid amidst
among amongst around before behind below beneath beside besides between beyond despite down during
except inside near off onto out outside over per since through throughout till toward towards under
underneath unlike until unto up upon via within without yet unless although though because while
whilst lest be am is are was were been being wast wert have has had having hast hath do does did
done doing dost doth cannot canst shalt wilt ought not never ever here there then now thus hence
therefore thereby therein thereof thereto thereupon thereafter hereby herein also too very just only
even quite rather again else yes oh ah ain't can't don't won't shan't isn't aren't wasn't weren't
hasn't haven't hadn't doesn't didn't couldn't shouldn't wouldn't mustn't needn't n't 's tis twas em
i'm i've i'd i'll you're you've you'd you'll he's he'd he'll she's she'd she'll it's it'll we're
we've we'd we'll they're they've they'd they'll that's there's here's what's who's let's two three
four five six seven eight nine ten eleven twelve twenty thirty forty fifty hundred thousand
""",
    "de": """
der die das des dem den ein eine einer eines einem einen kein keine dieser diese dieses jener jeder
jede jedes welcher welche solcher solche alle alles einige mancher beide viel viele
mehr ander andere
ich mich mir mein meine du dich dir dein er ihn ihm sein seine sie ihr ihre ihnen es wir uns unser
euch euer sich man selbst wer was wen wem dessen deren wann wo wie warum etwas nichts jemand niemand
ab an am auf aus außer bei beim bis durch für gegen hinter in im ins mit nach neben
ohne seit über um
unter von vom vor während wegen zu zum zur zwischen
und oder aber denn sondern als dass ob wenn weil da damit obwohl indem nachdem bevor sowie weder
bin bist ist sind war waren sei wäre gewesen haben habe hat hatte hatten hätte werden wird wurde
wurden würde worden können kann konnte müssen muss sollen soll wollen will dürfen darf mögen mag
nicht nie nur auch noch schon doch ja nein so sehr hier dort dann nun also daher dabei dazu davon
""",
    "es": """
el la lo los las un uno una unos unas este esta esto estos estas ese esa eso aquel cada todo toda
todos todas otro otra alguno algún ninguno ningún mismo mucho más menos tal tanto
yo me mí mi mis tú te ti tu él ella ello ellos ellas le les se sí su sus nos nosotros nuestro os
vosotros vuestro usted que qué quien quién cual cuál cuyo cuando donde como cómo algo
nada alguien nadie
a al ante bajo con contra de del desde durante en entre hacia hasta para por según sin sobre tras
y e o u ni pero sino si aunque porque pues mientras
ser es son era eran fue fueron sea sido estar está están estaba haber ha han he hemos había hay
no nunca ya muy tan también sólo aquí allí así entonces
""",
    "fr": """
le la les un une des du ce cet cette ces chaque tout toute tous toutes autre aucun même quelque tel
plusieurs plus moins beaucoup
je me moi mon ma mes tu te toi ton ta tes il elle ils elles lui eux se soi son sa ses leur leurs on
nous notre nos vous votre vos celui celle ceux cela ceci ça qui que qu quoi dont où quel lequel rien
à au aux après avant avec chez contre dans de depuis dès en entre jusque jusqu par
parmi pendant pour
sans selon sous sur vers
et ou mais donc ni car si quand comme comment lorsque lorsqu puisque parce quoique pourquoi
être suis est sommes êtes sont était étaient fut sera serait soit avoir ai avons avez ont avait eu
ne pas non oui jamais très aussi encore déjà ici là ainsi alors puis
""",
    "it": """
il lo la gli le un uno una questo questa questi quello quella quel ogni tutto tutti altro alcuno
nessuno stesso tale molto più meno
io me mi mio tu te ti tuo egli lui lei esso essa loro si sé suo sua noi ci nostro voi vi vostro ne
ciò che chi cui quale quando dove come niente nulla
ad al alla ai alle all con contro da dal dalla di del della dei degli delle dell dopo
fra in nel nella
nell per senza sopra sotto su sul sulla tra verso
ed ma né se perché poiché mentre benché però
essere sono era erano fu sia sarà avere ho ha hanno abbiamo aveva
non mai già anche così qui là poi allora
""",
    "nl": """
de het een deze dit die dat elk elke ieder al alle alles ander andere geen veel meer zulk
ik me mij mijn jij je jou jouw uw hij hem zijn zij ze haar hun hen wij we ons onze jullie men zich
zelf wie wat welk welke waar wanneer hoe waarom iets niets iemand niemand
aan achter bij door in met na naar naast om onder op over sinds te tegen tot tussen
uit van voor zonder
en of maar want dus als dan omdat hoewel terwijl toen
ben is was waren geweest hebben heb heeft had worden wordt werd zullen zal zou kunnen kan kon moeten
moet mogen mag willen
niet nooit ook nog wel toch zo zeer er hier daar nu ja nee
""",
    "pt": """
os as um uma uns umas este esta isto esse essa isso aquele aquela aquilo cada todo toda todos tudo
outro algum nenhum mesmo muito mais menos tal
eu me mim meu minha tu te ti teu ele ela eles elas lhe se si seu sua nós nos nosso vós vos você que
quem qual cujo quando onde como algo nada alguém ninguém
ao aos às após até com contra de do da dos das desde em no na nas num entre para pelo
pela por sem sob
sobre
ou nem mas porque pois embora enquanto
ser são era foi foram seja sido estar está estão estava ter tem têm tinha haver há havia
não nunca já também só tão aqui ali lá assim então
""",
    "ru": """
этот эта это эти тот та то те такой каждый весь вся всё все другой сам самый
меня мне мой ты тебя тебе твой он его ему им она её ее ей оно они их мы нас нам наш вы вас вам ваш
себя свой кто что какой который чей где когда куда как почему никто ничто ничего
без во для до за из из-за ко между на над об от перед по под после при про со через
но или да ни если чтобы хотя потому чем пока
быть был была было были будет бы
не нет же ли уже ещё еще только даже тоже также очень так там тут здесь тогда вот ведь
""",
    "sv": """
en ett den det de denna detta dessa varje all alla allt annan andra någon något ingen
inget sådan samma
jag mig min du dig din han honom hans hon henne hennes dem deras dess vi oss vår ni er sig sin sitt
sina man själv som vem vad vilken när hur varför
av efter enligt från för genom hos inom med mellan mot om på till under ur utan vid åt över
och eller men samt att än då eftersom fast medan ty
vara är var varit ha har hade bli blir blev skola ska skall skulle kunna kan kunde måste
inte icke ej aldrig också även bara ju så mycket mer här där nu ja nej
""",
}


def lemma_of(form: str, language: str) -> str | None:
    """Return the lemma of `form`, or None if it is empty or its language has no dictionary."""
    import simplemma

    # Case-folding has turned a Greek final sigma into a middle one, and ß into ss.
    spellings = [_FINAL_SIGMA.sub("ς", form), form.replace("ss", "ß")]
    try:
        known = (spelling for spelling in spellings if simplemma.is_known(spelling, lang=language))
        return simplemma.lemmatize(next(known, form), lang=language)
    except ValueError:
        return None


def regular_english_bases(form: str, word_class: str) -> list[str]:
    """Return what `form` would be an inflection of, whether or not those are words."""
    return [
        form.removesuffix(ending) + replacement
        for ending, replacement in _ENGLISH_ENDINGS[word_class]
        if form.endswith(ending)
    ]


@cache
def function_words(language: str) -> frozenset[str]:
    """Return a language's function words, folded. There are none for a language without a list."""
    return frozenset(
        fold_word(word, language) for word in _FUNCTION_WORDS.get(language, "").split()
    )


@cache
def stop_words(language: str) -> frozenset[str]:
    """Return the words that say too little of a context to be shown as typical of it, folded."""
    if language == "en":
        return function_words(language)
    import stopwordsiso

    return frozenset(fold_word(word, language) for word in stopwordsiso.stopwords(language))
