"""The parser's words, lexicon, ranges and losses, each against a plain calculation."""

import math
from itertools import combinations_with_replacement

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from discourse_hf.models.annotated_relations import BETWEEN, EXPLICIT, INSIDE, Relation, learn_lexicon, words_of
from discourse_hf.models.argument_spans import Contexts, best_arguments, fit_together, gold_entries, range_scores
from discourse_hf.models.configuration_parser import DiscourseParserConfig
from discourse_hf.models.connectives import Lexicon, Place, starting_lexicon, word_key
from discourse_hf.models.errors import UserError
from discourse_hf.models.parser_head import sense_losses
from discourse_hf.models.parser_inputs import parse_targets
from discourse_hf.models.parsing import Text
from discourse_hf.models.sense_hierarchy import SENSES, senses_under
from discourse_hf.models.splitting import Article, split_lines, split_sentences
from discourse_hf.models.words import Words

from .made_up import CONTRAST, REASON, RESULT, TASK


@given(st.text(max_size=60))
def test_the_words_cover_every_visible_character_once(text):
    words = Words.of(Article.from_text(text, split_lines))
    visible = "".join(text.replace("\ufeff", "").replace("\u200b", "").split())
    assert "".join(text[start:end] for start, end in words.spans) == visible


def test_an_accent_or_an_apostrophe_stays_in_its_word():
    assert Words.of_unsplit("“Cafe\u0301s don’t”").forms == ['"', "Cafe\u0301s", "don't", '"']


def found_phrases(text):
    words = words_of({"text": text})
    return sorted(
        phrase for _, phrase in Lexicon(starting_lexicon()).matches([*map(word_key, words.forms)], words.sentences)
    )


def test_the_lexicon_finds_nested_and_divided_phrases_within_a_sentence():
    assert found_phrases("Even IF it rains, then we go.") == ["even if", "if", "if ... then", "then"]
    assert found_phrases("We go if it rains. Then we rest.") == ["if", "then"]


def test_every_common_connective_has_a_known_sense():
    assert {sense for entry in starting_lexicon().values() for sense in entry["senses"]} <= set(SENSES)


def test_a_candidate_knows_the_longer_one_around_it():
    entry = {"occurrences": 10, "as_connective": 9, "senses": {}}
    lexicon = Lexicon({"even if": entry, "if": entry | {"as_connective": 5}})
    places, features = lexicon.candidates([*map(word_key, ["even", "if", ","])], [0, 0, 0], [True, True, False])
    by_place = dict(zip(places, features, strict=True))
    assert by_place.keys() == {Place.unbroken(0, 1), Place.unbroken(1, 2), Place.unbroken(0, 2)}
    assert by_place[Place.unbroken(1, 2)] == pytest.approx([0, 0, 1, math.log(9.5 / 1.5)])


def explicit(connective, arg1, arg2):
    return {"type": "explicit", "connective": connective, "arg1": arg1, "arg2": arg2}


def test_further_training_adds_connectives_and_keeps_the_better_counts():
    row = {"text": "It fell, on top of that it broke because.", "labels": [[CONTRAST]]}
    row["relations"] = [explicit([[9, 23]], [[0, 8]], [[24, 32]])]
    known = {"because": {"occurrences": 200, "as_connective": 190, "senses": {REASON: 190}}}
    lexicon = learn_lexicon([row], TASK | {"lexicon": known})
    assert lexicon["because"] == known["because"]
    assert lexicon["on top of that"] == {"occurrences": 1, "as_connective": 1, "senses": {CONTRAST: 1}}
    assert learn_lexicon([row], TASK | {"lexicon": lexicon}) == lexicon


def test_targets_are_word_indices_without_outer_punctuation():
    text = 'If it rains, then we stay to rest. "We sleep."'
    relations = [
        explicit([[0, 2], [13, 17]], [[18, 34]], [[3, 12]]),
        {"type": "implicit", "connective": [], "arg1": [[18, 25]], "arg2": [[26, 34]]},
        {"type": "implicit", "connective": [], "arg1": [[0, 34]], "arg2": [[35, 46]]},
        {"type": "entrel", "connective": [], "arg1": [[0, 34]], "arg2": [[35, 46]]},
    ]
    targets = parse_targets({"text": text, "relations": relations, "labels": [[REASON, RESULT], [], [0], []]}, TASK)
    assert targets["relations"].tolist() == [
        [EXPLICIT, 0, 1, 4, 5, 5, 9, 1, 3],
        [INSIDE, 7, 8, 8, 8, 5, 7, 7, 9],
        [BETWEEN, 11, 12, 12, 12, 0, 9, 11, 13],
    ]
    assert targets["labels"].sum(1).tolist() == [2, -100 * len(SENSES), 1]


@pytest.mark.parametrize("seed", range(3))
def test_a_ranges_score_is_its_start_its_end_and_its_insides(seed):
    starts, ends, insides = torch.randn(3, 7, generator=torch.Generator().manual_seed(seed))
    may_bound = torch.tensor([True, True, False, True, True, False, True])
    scores = range_scores(starts, ends, insides, may_bound)
    possible = {(i, j) for i, j in combinations_with_replacement(range(7), 2) if may_bound[i] and may_bound[j]}
    assert {(i, j) for i, j in (scores > -1000).nonzero().tolist()} == possible
    for i, j in possible:
        assert scores[i, j].item() == pytest.approx((starts[i] + ends[j] + insides[i : j + 1].sum()).item(), abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_the_chosen_arguments_are_the_best_pair_that_fits(seed):
    relation = Relation(EXPLICIT, *Place.unbroken(12, 13), 0, 0, 0, 0)
    contexts = Contexts.of([relation], [range(10, 15)], torch.ones(20, dtype=torch.bool))
    parts = torch.randn(3, 1, 2, 5, generator=torch.Generator().manual_seed(seed))
    scores = range_scores(*parts, contexts.may_bound[:, None])
    ranges = [range(i, j + 1) for i, j in combinations_with_replacement([10, 11, 13, 14], 2)]

    def total(pair):
        return sum(scores[0, side, hull[0] - 10, hull[-1] - 10] for side, hull in enumerate(pair))

    best = max(((a, b) for a in ranges for b in ranges if fit_together(a, b)), key=total)
    assert best_arguments(torch.cat([scores.flatten(2), torch.zeros(1, 2, 1)], 2), contexts) == [best]


def test_an_argument_is_cut_to_the_context_or_else_lies_outside():
    relation = Relation(EXPLICIT, *Place.unbroken(12, 13), 2, 8, 13, 19)
    contexts = Contexts.of([relation], [range(10, 15)], torch.ones(20, dtype=torch.bool))
    assert gold_entries([relation], contexts).tolist() == [[25, 3 * 5 + 4]]


def test_the_sense_loss_takes_any_gold_sense_at_two_levels():
    probabilities = torch.tensor([[0.1, 0.2, 0.3, 0.4]]).expand(3, 4)
    labels = torch.tensor([[1, 0, 0, 0], [1, 0, 1, 0], [-100] * 4])
    losses = sense_losses(probabilities.log(), labels, ["a.x", "a.y", "b.x", "c"], 0)
    expected = [-(math.log(0.1) + math.log(0.3)) / 2, -(math.log(0.4) + math.log(0.6)) / 2, 0]
    assert losses.tolist() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("written", "senses"),
    [
        ("Contingency.Cause+Belief.Reason+Belief", [REASON]),
        ("Expansion.Exception.Arg2-as-excpt", ["expansion.exception.arg2-as-except"]),
        ("Temporal.Asynchronous", ["temporal.asynchronous.precedence", "temporal.asynchronous.succession"]),
        ("Comparison.Contrast.Juxtaposition", [CONTRAST]),
        ("Cmparison.Concession", []),
        ("", []),
    ],
)
def test_a_corpuss_sense_stands_for_those_under_it(written, senses):
    assert senses_under(written) == senses


@pytest.mark.parametrize(
    ("text", "relation", "expected"),
    [
        (
            "The plan, although it was cheap, failed.",
            Relation(EXPLICIT, *Place.unbroken(3, 4), 0, 9, 4, 7),
            ["although", "The plan, failed.", "it was cheap,"],
        ),
        (
            '"It fell." We, however, (all) stayed.',
            Relation(EXPLICIT, *Place.unbroken(7, 8), 1, 3, 5, 13),
            ["however", '"It fell."', "We, (all) stayed."],
        ),
        ("If so, then go.", Relation(EXPLICIT, 0, 1, 3, 4, 4, 5, 1, 2), ["If then", "go.", "so,"]),
    ],
)
def test_arguments_leave_out_the_connective_and_each_other(text, relation, expected):
    assert [
        part["text"] for part in Text.of(Article.from_text(text, split_sentences), text).parts(relation)
    ] == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"word_size": 7}, "must be even"),
        ({"connective_threshold": 1.5}, "connective_threshold is 1.5"),
        ({"classifier": None}, "must name a relation classifier"),
        (
            {"tasks": [TASK | {"lexicon": {"so": {"occurrences": 1, "as_connective": 2, "senses": {}}}}]},
            "entry at 'so'",
        ),
        ({"tasks": [TASK | {"lexicon": ["so"]}]}, "faulty entry"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(UserError, match=message):
        DiscourseParserConfig(**settings)
