"""This module finds where the sentences of one English paragraph end, by correcting nupunkt at each full stop.

nupunkt learnt its abbreviations from legal text, so it takes `tax.` or `D.` for one, and lacks those of other fields.
The corrections go by kind: what follows the stop, and the shape of the word before it. In the lists here, case counts.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from .full_stops import (
    CONTEXT_CHARACTERS,
    NON_LATIN_MARKS,
    NON_LATIN_STOPS,
    FullStop,
    Vocabulary,
    is_dotted,
    keep_item_numbers,
    lacks_vowel,
)

_CLOSERS = "\"'”’)\\]"
# These match references to notes and to the literature, such as [3], [3,4], 12, 5-7 and ².
_NUMBERS = r"\d{1,3}+(?:(?:, ?|[-–])\d{1,3}+){0,20}+"
_MARKS = rf"(?: *+\[{_NUMBERS}\]){{1,20}}+|(?<![\d ]){_NUMBERS}(?= ++[\"'“‘(]*+[A-Z]|\Z)|[⁰¹²³⁴-⁹][⁰¹²³⁴-⁹,˒⁻–]*+"
_OTHER_STOP = re.compile(rf"[{NON_LATIN_STOPS}{NON_LATIN_MARKS}]++[」』）》】”’)\]]*+(?![とっ，、])")
_GLUED = re.compile(rf"""(?<=[\w%)\]”’"])[.?!]([{_CLOSERS}]{{0,3}})(?=[“‘(]?(?:[A-ZÀ-Þ][\w’']|[AI] ))""")
_LAST_WORD = re.compile(r"(?<![\w.])[\w.]*+\Z")
_ADDRESS = re.compile(r"://|@|www\.|\w[/\\_=]\w")
_NO_SENTENCE_START = re.compile(
    r"(?i:com|org|net|gov|edu|io|js|pdf|docx?|txt|exe|html?|jpg|png|tv|uk)\b|\w+(?:\(|\.[a-z])"
)
_SPACED_STOP = re.compile(rf"(?<!\.)\.[{_CLOSERS}]*+(?=((?:{_MARKS})?+ ++)[^ .])")
# A sentence only seems to end in "U.S. Secretary", "Sino-U.S. trade", and "Why?" Orwick asked.
_FALSE_END = re.compile(
    r"\b[A-Z]\.[A-Z]\.(?= ++(?:[a-z]|(?:Secretary|General|Attorney|Department|President|District|Supreme)\b))"
    r"""|[?!]["”’']++(?= ++(?!He |She |They |It |The )(?:[A-Z][\w.’'-]*+ ){1,3}"""
    r"(?:said|asked|wrote|tweeted|shouted|replied)(?:[.,]| (?:in|at|on) ))"
)
_FOOTNOTES = re.compile(rf"[{_CLOSERS}]*+(?:{_MARKS})")
_CITED_STOP = re.compile(rf"(?:[)\]%]\.|[?!]|\d\.(?!\d))[{_CLOSERS}]*+(?:{_MARKS})(?= ++[A-Z])")
_LARGE_NUMBER = re.compile(r"[2-9]\d|[\d,]{3,}")
_YEAR = re.compile(r"(?:19|20)\d\d\b")
_LONGEST_ABBREVIATION = 6
_SHORT_WORD = 4


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Before a name, these never end a sentence.
TITLES = _words(
    """Mr Mrs Ms Mx Messrs Mme Mmes Mlle Dr Drs Prof Profs Hon Rt Pres Gov Govs Sen Sens Rep Reps Amb Atty Attys Cllr
    Cllrs Ald Commr Asst Supt Insp Det Dets Const Ofc Gen Gens Brig Col Cols Maj Capt Capts Cpt Lt Lts Lieut Sgt Sgts
    Cpl Pvt Pte Pfc Spc Adm Cmdr Cdr Comdr Cmdre Ens Flt Sqn Ldr Rev Revs Revd Fr Msgr Mgr Bp Abp Ven Br Mt Ft Sts Smt
    Engr Sra Srta Fra Frs Cst Tpr Sec Secy Dep Del Dels Assy Asm Coun Cr"""
)
# These end a sentence only before a word that usually begins one.
ABBREVIATIONS = TITLES | _words(
    """Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Mon Tue Tues Wed Thu Thur Thurs Fri Sat
    Ala Ariz Ark Calif Cal Colo Conn Fla Ga Ill Ind Kan Kans Ky La Md Mass Mich Minn Miss Mo Mont Neb Nev Okla Ore
    Pa Penn Tenn Tex Va Vt Wash Wis Wisc Wyo Ont Que Alta Sask
    Inc Corp Co Cos Ltd Bros Pty Assn Assoc Dept Univ Inst Acad Natl Intl Comm Govt Admin Dist Div Treas Exec
    Dir Jr Sr Esq St Ste Ave Blvd Rd Hwy Apt Bldg Sq Rte Ed Eds Am Amer App Supp Civ Crim Cir Reg Stat Ann Cong
    Res Proc Soc Sci Med Int Ref Fig Figs Suppl Vol No Nos Op Ch Art Chas Geo Jas Jos Thos Wm Benj Robt Tel Ext Pol Card
    etc al vs viz cf ca eg ie approx est incl excl esp dept govt ed eds vol vols pp ft lb lbs oz pl ibid
    abbr misc resp trans op cit ver Ph rel seq cert aff"""
)
# These are ordinary words too, so they count as abbreviations only beside another abbreviation.
_LEGAL = _words("Fed Vet Pub Cl Ct Evid Bankr Rptr Sup Super Mil Pen Ins Lab Bus Fam Prob Veh Rul Jur Gen Rev Rep Rec")
# These count as abbreviations before a number.
BEFORE_NUMBERS = _words(
    """no nos art arts fig figs vol pp ch chap sec secs sect para paras pt op ext tel apt ste rte eq eqs ex tab ref reg
    cl col ver rev max min avg pop rs re fol div app ann ord res sch pub doc ser bk ep
    jan feb mar apr jun jul aug sep sept oct nov dec"""
)
_COMPANY_FORMS = _words("Co Cos Corp Inc Ltd Pty Pvt Bros")
# These point forwards, so they never end a sentence.
_INTRODUCERS = _words("e.g i.e eg ie E.g I.e vs viz cf Cf a.k.a w.r.t s.t M/s")
# These function words and adverbs have a capital only at the start of a sentence.
_USUAL_STARTS = _words(
    """The A An This That These Those Each Every All Both Some Most Many Few Several Such Other Another Any None I We
    You He She It They Our Your His Her Its Their My There Here Who What Which When Where Why How And But Or So Yet If
    As Although Though Because Since While Whereas Unless After Before In On At By For From To With Without Of Among
    Between During Under Unlike Despite However Thus Hence Therefore Moreover Furthermore Meanwhile Then Also Instead
    Overall Finally Not Is Are Was Were Does Did Can Could Would Should Please Note One Two Three Four Five Six Seven
    Eight Nine Ten Twelve Twenty Thirty Forty Fifty"""
)
# After "Tab. 2" or "PW. 3" these show that the number is a label. A number that begins a sentence counts something.
_AFTER_LABELS = _words("is was has does shows in on at to for from by with under and or but as that which who the a so")
_AFTER_COUNTS = _words("of out percent per people patients participants years days were are have")
# A capital letter after one of these is a label, and no initial.
_BEFORE_LETTERS = _words(
    """vitamin hepatitis influenza protein factor type group class grade phase stage level arm model method option plan
    case part figure table panel appendix annex annexure schedule exhibit section matrix set degree degrees"""
)


def sentence_ends(
    paragraph: str, punkt: Callable[[str], Iterable[tuple[int, int]]], vocabulary: Vocabulary
) -> Iterator[int]:
    """Yield the offset at which each sentence ends.

    `paragraph` has only plain spaces. `punkt` gives the spans of a text's sentences, and `vocabulary` is that of the
    whole text.
    """
    certain = sorted({0, *_glued_ends(paragraph), *(stop.end() for stop in _OTHER_STOP.finditer(paragraph))})
    ends = {len(paragraph), *certain}
    for start, end in pairwise([*certain, len(paragraph)]):
        ends.update(start + right for _, right in punkt(paragraph[start:end]))
    for found in _SPACED_STOP.finditer(paragraph):
        stop = FullStop.at(paragraph, found.start(), found.end(), found.end(1))
        if found[1][0].isdecimal() and _takes_number(stop.word):  # as in No.1 and fig.2
            ends.discard(stop.end)
            continue
        if (is_end := _ends_sentence(stop, vocabulary)) is not None:
            (ends.add if is_end else ends.discard)(stop.end)
    ends |= {stop.end() for stop in _CITED_STOP.finditer(paragraph)}
    ends -= {stop.end() for stop in _FALSE_END.finditer(paragraph)}
    ends = {marks.end() if end and (marks := _FOOTNOTES.match(paragraph, end)) else end for end in ends}
    return keep_item_numbers(paragraph, ends)


def _takes_number(word: str) -> bool:
    return word.lower() in BEFORE_NUMBERS or len(word) == 1 or (word.istitle() and len(word) <= _SHORT_WORD)


def _ends_sentence(stop: FullStop, vocabulary: Vocabulary) -> bool | None:
    """Return whether a full stop ends its sentence, or None to leave that to nupunkt."""
    word = stop.word
    if stop.precedes_punctuation or (not _INTRODUCERS.isdisjoint((word, stop.token)) and not stop.is_closed):
        return False
    if not (word.isalpha() or is_dotted(word)):
        return None
    if word in TITLES and not stop.is_closed and (stop.next_word not in _USUAL_STARTS or stop.next_is_abbreviated):
        return False
    if _is_citation(stop):
        return False
    if (stop.precedes_label or stop.following[:1].isdecimal()) and not stop.is_closed:
        return _ends_before_label(stop, vocabulary)
    if stop.precedes_point and len(word) >= _SHORT_WORD and not _looks_abbreviated(stop):
        return True
    if stop.next_word[:1].islower():
        return False if _looks_abbreviated(stop) else None
    if not stop.next_word[:1].isupper():
        return None
    if len(word) == 1:
        return _letter_ends(stop, vocabulary)
    return _ends_before_capital(stop, vocabulary)


def _is_citation(stop: FullStop) -> bool:
    """Return whether two abbreviations stand in a row, as in `12 Vet. App. 34`, `(Fed. Cir. 2004)` and `Pub. L. 93`."""
    word, following = stop.word, stop.next_word
    if not (stop.next_is_abbreviated and word.istitle() and 1 < len(word) <= _LONGEST_ABBREVIATION):
        return False
    opens = stop.follows_number or stop.previous.endswith(".") or stop.token.startswith("(") or word in _LEGAL
    goes_on = len(following) == 1 or following in _LEGAL or following in ABBREVIATIONS - TITLES
    return opens and goes_on and following[0].isupper()


def _looks_abbreviated(stop: FullStop) -> bool:
    """Return whether a word is an abbreviation, given that its full stop has a lower-case word after it."""
    word = stop.word
    if is_dotted(word) or lacks_vowel(word) or word in ABBREVIATIONS:
        return True
    if word.istitle():  # "Staph. aureus", but not "Yeah. that's it"
        return len(word) <= _LONGEST_ABBREVIATION and (len(word) > _SHORT_WORD or stop.previous[-1:].isalpha())
    return len(word) < _SHORT_WORD and stop.next_is_abbreviated


def _ends_before_label(stop: FullStop, vocabulary: Vocabulary) -> bool | None:
    """Return whether a full stop before a number or a label ends its sentence, or None if that is unclear.

    Examples are `Tab. 2`, `Ex. P4`, `sub-s. (2)` and `the tax. 40 left`.
    """
    word, opening = stop.word, stop.following[0]
    is_unit = stop.follows_number and word.islower() and not opening.isdecimal()
    if is_dotted(word) or is_unit or (len(word) == 1 and word.isupper()):
        return None
    is_listed = word in ABBREVIATIONS or (word.lower() in BEFORE_NUMBERS and not word.isupper())
    if len(word) == 1 or is_listed or lacks_vowel(word):
        return False
    if len(word) <= _LONGEST_ABBREVIATION and _introduces_label(stop, vocabulary):
        return False
    return True if opening.isupper() or (opening.isdecimal() and word.islower()) else None


def _introduces_label(stop: FullStop, vocabulary: Vocabulary) -> bool:
    """Return whether a short word that is on no list is an abbreviation, by the number or label after it."""
    word = stop.word
    is_large = _LARGE_NUMBER.fullmatch(stop.following) and stop.second.endswith("s")
    if stop.second in _AFTER_COUNTS or "%" in stop.following or _YEAR.match(stop.following):
        return False
    if is_large and stop.second not in _AFTER_LABELS:
        return False
    # A word that is cut short ends in a consonant.
    is_cut_short = word.istitle() and len(word) <= _SHORT_WORD and word[-1] not in "aeiouy"
    if is_cut_short and not vocabulary.is_whole_word(word):
        return True
    if stop.precedes_point or not stop.following[0].isdecimal():
        return False
    is_label = stop.second in _AFTER_LABELS or stop.following[-1] in ",;.)?"
    if word.islower():
        return is_label and len(word) <= _SHORT_WORD and not vocabulary.is_whole_word(word)
    stands_first = not stop.previous or stop.previous.endswith(".")
    return is_label or stands_first or (word.isupper() and stop.second.endswith("ed"))


def _letter_ends(stop: FullStop, vocabulary: Vocabulary) -> bool | None:
    """Return True if a full stop between a single letter and a capital ends its sentence, or None if that is unclear.

    The letter may be an initial, or the end of a phrase such as `vitamin D.`.
    """
    if stop.next_is_abbreviated or stop.word == "v":
        return None
    if _precedes_usual_start(stop):
        return True
    if stop.word.islower():
        return True if stop.follows_number or _begins_sentence(stop, vocabulary) else None
    if stop.previous.lower() in _BEFORE_LETTERS or "°" in stop.token + stop.previous:
        return True
    follows_name = stop.previous[:1].isupper() and stop.token == stop.word
    return True if not follows_name and len(stop.next_word) > 1 and _begins_sentence(stop, vocabulary) else None


def _precedes_usual_start(stop: FullStop) -> bool:
    """Return whether a word follows that usually starts a sentence.

    One inside a quotation or a bracket does not count. Nor do `A`, `And` and `Or`, which also stand among names.
    """
    is_plain = stop.following[0].isalpha() and not stop.next_is_abbreviated
    return is_plain and stop.next_word in _USUAL_STARTS and stop.next_word not in ("A", "And", "Or")


def _begins_sentence(stop: FullStop, vocabulary: Vocabulary) -> bool:
    """Return whether the next word is an ordinary one, which has its capital only because a sentence begins."""
    word = stop.next_word
    is_plural_subject = word.endswith("s") and stop.second in ("were", "are", "have")
    is_adverb = word.endswith("ly") and stop.following.endswith(",") and len(word) > _LONGEST_ABBREVIATION
    return word != "And" and (is_plural_subject or is_adverb or vocabulary.begins_sentence(stop))


def _ends_before_capital(stop: FullStop, vocabulary: Vocabulary) -> bool | None:
    """Return whether a full stop between a word and a capital ends its sentence, or None if that is unclear."""
    word, next_word, is_usual_start = stop.word, stop.next_word, _precedes_usual_start(stop)
    if is_dotted(word):
        if word.islower() and word not in ("a.m", "p.m") and not is_usual_start and not stop.is_closed:
            return _begins_sentence(stop, vocabulary)
        if stop.next_is_abbreviated and not stop.is_closed and next_word not in TITLES:  # as in "the N.I. Act."
            return False
        return True if is_usual_start and next_word != "I" and stop.previous else None
    if word.isupper():
        # Among words in lower case, "MS" is a disease and no title.
        is_acronym = vocabulary.is_whole_word(word) or (stop.previous.islower() and word not in ("MR", "MRS", "DR"))
        could_be_title = word.capitalize() in ABBREVIATIONS and not is_acronym
        return True if is_usual_start or not (could_be_title or stop.next_is_abbreviated) else None
    if word in _COMPANY_FORMS and next_word in _COMPANY_FORMS:
        return False
    is_inside = stop.previous[-1:].isalpha() and not stop.is_closed
    if is_inside and word.istitle() and lacks_vowel(word) and word not in ABBREVIATIONS:  # as in "to Sh. Ram"
        return is_usual_start or vocabulary.is_whole_word(word)
    if word in ABBREVIATIONS or lacks_vowel(word):
        is_unit = stop.follows_number and word.islower() and next_word.istitle() and word not in ABBREVIATIONS
        return True if is_unit or is_usual_start else None
    return True


def _glued_ends(paragraph: str) -> Iterator[int]:
    """Yield the ends that no space follows, as in `said.Fares`, where a scraper has dropped a paragraph break."""
    quotes = position = 0
    for stop in _GLUED.finditer(paragraph):
        quotes, position = quotes + paragraph.count('"', position, stop.start()), stop.start()
        before = paragraph[max(0, position - CONTEXT_CHARACTERS) : position].rpartition(" ")[2]
        after = paragraph[stop.end() : stop.end() + CONTEXT_CHARACTERS].partition(" ")[0]
        word = last[0] if (last := _LAST_WORD.search(before)) else ""
        is_short = re.search(r"(?:^|\.)[^\W\d]\Z", word) or (word.isdigit() and len(word) < 3 and position == len(word))
        is_abbreviated = paragraph[position] == "." and not stop[1] and (word in ABBREVIATIONS or is_short)
        is_code = re.match(r"[A-Z]{2,}\b", after) and not (word.isalpha() and word.islower())  # as in (AIR.PA)
        if is_abbreviated or is_code or _ADDRESS.search(before) or "@" in after or _NO_SENTENCE_START.match(after):
            continue
        # A straight quotation mark opens the next sentence, unless one is open.
        yield stop.end() - (stop[1].endswith('"') and quotes % 2 == 0)
