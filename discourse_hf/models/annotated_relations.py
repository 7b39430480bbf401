"""This module turns a corpus's relations into indices of words, and learns a lexicon of connectives from them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, cast

from .connectives import GAP, Entry, Lexicon, ParserTask, Place, starting_lexicon, word_key
from .errors import UserError
from .rows import AnnotatedRelation, Row, as_text
from .splitting import Article, split_by_language
from .task import Task
from .words import Words, runs_of

EXPLICIT, INSIDE, BETWEEN = range(3)
# A phrase from a corpus enters the lexicon unless it was a connective only once, and in less than this share of cases.
_RAREST_SHARE = 0.05
_LONGEST_PHRASE = 8


class Relation(NamedTuple):
    """A relation as indices of words: one row of the tensor `relations`.

    `kind` is `EXPLICIT`, or for an implicit relation `INSIDE` or `BETWEEN` sentences. The next four fields are the
    `Place` of the connective; an implicit relation has the first word of its later argument there. Each argument is
    the range from its first word to its last, gaps included. It is empty if the argument is not in the text.
    """

    kind: int
    start: int
    stop: int
    second_start: int
    second_stop: int
    arg1_start: int
    arg1_stop: int
    arg2_start: int
    arg2_stop: int

    @property
    def place(self) -> Place:
        return Place(self.start, self.stop, self.second_start, self.second_stop)

    @property
    def arguments(self) -> tuple[range, range]:
        return range(self.arg1_start, self.arg1_stop), range(self.arg2_start, self.arg2_stop)

    def moved(self, by: int) -> "Relation":
        """Return the same relation in a text that has `by` more words before it."""
        return Relation(self.kind, *(index + by for index in self[1:]))


def article_of(row: Row) -> Article:
    """Split a corpus's text into sentences as a user's text will be split, whatever sentences the corpus has."""
    return Article.from_text(as_text(row)["text"], split_by_language)


def words_of(row: Row) -> Words:
    """Return the words of a row's text."""
    return Words.of(article_of(row))


def annotated_relations(row: Row, words: Words, task: Task) -> Iterator[tuple[Relation, list[str]]]:
    """Yield the row's explicit and implicit relations as word indices, each with the names of its senses."""
    text = as_text(row)
    relations, labels = text.get("relations"), text.get("labels")
    if relations is None or labels is None or len(relations) != len(labels):
        raise UserError(
            f"the text {row.get('id', '(no id)')!r} needs 'relations', and 'labels' with an entry for each of them."
        )
    for relation, senses in zip(relations, labels, strict=True):
        if relation["type"] == "explicit":
            found = _explicit(relation, words)
        else:
            found = _implicit(relation, words) if relation["type"] == "implicit" else None
        if found:
            yield found, [task["labels"][sense] if isinstance(sense, int) else sense for sense in senses or ()]


def _bounds(indices: Sequence[int]) -> tuple[int, int]:
    """Return the start and the stop of the range that covers these ascending indices."""
    return (indices[0], indices[-1] + 1) if indices else (0, 0)


def _explicit(relation: AnnotatedRelation, words: Words) -> Relation | None:
    if not (connective := words.covered(relation["connective"])):
        return None
    first, *others = runs_of(connective)
    second = others[-1] if others else range(first.stop, first.stop)
    arg1, arg2 = (
        [at for at in words.lexical(spans) if at not in connective] for spans in (relation["arg1"], relation["arg2"])
    )
    return Relation(EXPLICIT, first.start, first.stop, second.start, second.stop, *_bounds(arg1), *_bounds(arg2))


def _implicit(relation: AnnotatedRelation, words: Words) -> Relation | None:
    arg1, arg2 = words.lexical(relation["arg1"]), words.lexical(relation["arg2"])
    if not (arg1 and arg2):
        return None
    earlier, later = sorted((arg1, arg2))
    kind, start = INSIDE, later[0]
    if words.sentences[earlier[-1]] < words.sentences[start]:
        opening = words.sentences.index(words.sentences[start])
        kind, start = BETWEEN, words.is_lexical.index(True, opening)
    return Relation(kind, *Place.unbroken(start, start + 1), *_bounds(arg1), *_bounds(arg2))


def learn_lexicon(rows: Iterable[Row], task: Task) -> dict[str, Entry]:
    """Return a task's lexicon with the connectives of these training texts, and their counts there.

    A phrase that the task has counted more often in earlier training keeps those counts.
    """
    texts = [(words := words_of(row), list(annotated_relations(row, words, task))) for row in rows]
    seen: dict[str, list[list[str]]] = defaultdict(list)
    for words, annotated in texts:
        for relation, labels in annotated:
            if relation.kind == EXPLICIT and len(relation.place.indices) <= _LONGEST_PHRASE:
                phrase = GAP.join(" ".join(words.forms[at].lower() for at in run) for run in relation.place.runs)
                seen[phrase].append(labels)
    common, unseen = starting_lexicon(), Entry(occurrences=0, as_connective=0, senses={})
    phrases = Lexicon(dict.fromkeys([*common, *seen], unseen))
    occurrences = Counter(
        phrase for words, _ in texts for _, phrase in phrases.matches(list(map(word_key, words.forms)), words.sentences)
    )
    lexicon = dict(cast(ParserTask, task).get("lexicon", {}))
    for phrase in sorted(phrases.entries):
        start, uses = common.get(phrase, unseen), seen[phrase]
        count = start["occurrences"] + max(occurrences[phrase], len(uses))
        is_plausible = phrase in common or len(uses) > 1 or count * _RAREST_SHARE <= 1
        if is_plausible and count >= lexicon.get(phrase, unseen)["occurrences"]:
            lexicon[phrase] = Entry(
                occurrences=count,
                as_connective=start["as_connective"] + len(uses),
                senses=dict(Counter(start["senses"]) + Counter(sense for labels in uses for sense in labels)),
            )
    return lexicon
