import json
import math
import random
from itertools import pairwise

import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st

from discourse_hf import DiscourseTagger, RelationClassifier, load_tagger
from discourse_hf.models.precision import has_native_bf16
from discourse_hf.training.distil import teacher as teaching
from discourse_hf.training.distil.teacher import Teacher, label_rows
from discourse_hf.training.distil.text import OVERLAP_WORDS, most_similar, without_overlap
from discourse_hf.training.excerpts import Excerpts
from discourse_hf.training.kinds import KINDS
from discourse_hf.training.objectives import soft_loss

from ..processes import launch
from ..tiny import RELATION_SIZES, ROLE, SETTINGS, TOPICS, make_classifier, make_documents, make_pairs, make_tagger
from .helpers import write_recipe

TAGGING = KINDS["documents"]

TEXT = [row for row in make_documents(60, 5) if len(row["sentences"]) > 2]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def labelled(model, store, rows):
    return label_rows([Teacher(model, store)], rows)[0]


def distil_recipe(encoder, folder, teachers, *, tasks=2, text=TEXT, **distil):
    recipe = yaml.safe_load((path := write_recipe(encoder, folder, disable_tqdm=True)).read_text())
    write_lines(folder / "text.jsonl", ({key: row[key] for key in ("id", "headline", "sentences")} for row in text))
    section = {"teachers": list(map(str, teachers)), "data_dir": "text.jsonl", "labels_dir": str(folder / "labels")}
    path.write_text(yaml.safe_dump({**recipe, "tasks": recipe["tasks"][:tasks], "distil": section | distil}))
    return path


def convinced(encoder, folder, role, labels=ROLE["labels"]):
    """A teacher that gives every sentence one role, and the topic `city`."""
    model = DiscourseTagger.from_encoder(encoder, tasks=[{**ROLE, "labels": labels}, TOPICS], **SETTINGS)
    with torch.no_grad():
        model.heads[0].bias[labels.index(role)] = 9
        model.heads[1].bias.copy_(torch.tensor([9, -9]))
    model.save_pretrained(folder)
    return folder


@pytest.mark.slow
def test_the_student_learns_the_mean_of_its_teachers_on_every_head(cli, encoder, tmp_path):
    teachers = [
        convinced(encoder, tmp_path / "first", "opinion"),
        convinced(encoder, tmp_path / "second", "event", ["context", "opinion", "event"]),
    ]
    recipe = distil_recipe(encoder, tmp_path, teachers, tasks=1, weight=15, sources={"Town <b>paper": "CC0"})
    assert cli("distil", recipe, "--head_learning_rate", 0.02, "--load_best_model_at_end", "false")[0] == 0
    student = load_tagger(tmp_path / "run/model")
    roles, topics = (student.predict(make_documents(1, 9)[0], task=task)[0] for task in ("role", "topics"))
    assert roles["scores"] == pytest.approx({"event": 0.5, "opinion": 0.5, "context": 0}, abs=0.12)
    assert topics["labels"] == ["city"]
    for words in ("`first`", "`second`", "are model-labelled", r"| Town \<b\>paper | CC0 |", "from the teachers alone"):
        assert words in student.card
    assert str(tmp_path) not in student.card


def test_held_out_text_is_left_out_and_counted(cli, encoder, saved_tagger, tmp_path):
    copies = [{**row, "id": f"copy{row['id']}"} for row in make_documents(24)[2:4]]  # one validates, the other tests
    recipe = distil_recipe(encoder, tmp_path, [saved_tagger], text=TEXT + copies, sample=10, openings=0.5)
    status, _, errors = cli("distil", recipe, "--eight_bit")
    assert (status, f"left out 2 of {len(TEXT) + 2} documents" in errors) == (0, True)
    record = json.loads((tmp_path / "run/metrics.json").read_text())["run"]["distillation"]
    assert (record["overlapping"], record["labelled"]) == (2, 10)
    assert load_tagger(tmp_path / "run/eight_bit").card == load_tagger(tmp_path / "run/model").card


@pytest.mark.slow
def test_a_relation_model_learns_from_neighbouring_sentences(cli, encoder, tmp_path):
    teacher = make_classifier(encoder)
    teacher.heads[0].labels.bias.data[2] = 9
    teacher.save_pretrained(tmp_path / "teacher")
    path = distil_recipe(encoder, tmp_path, [tmp_path / "teacher"])
    write_lines(
        tmp_path / "pairs.jsonl",
        ({"arg1": p["arg1"], "arg2": p["arg2"], "label": p["labels"][0]} for p in make_pairs(20)),
    )
    task = {"corpus": "pair_table", "name": "relation", "data_dir": "pairs.jsonl"}
    path.write_text(yaml.safe_dump({**yaml.safe_load(path.read_text()), "model": RELATION_SIZES, "tasks": [task]}))
    assert cli("distil", path, "--head_learning_rate", 0.01)[0] == 0
    student = RelationClassifier.from_pretrained(tmp_path / "run/model")
    neighbours = [{"arg1": first, "arg2": second} for row in TEXT for first, second in pairwise(row["sentences"])]
    assert {result["label"] for result in student.predict(neighbours)} == {"opinion"}
    assert f"{len(neighbours)} pairs whose labels are model-labelled" in student.card


@pytest.mark.slow
def test_two_processes_label_the_text_between_them(encoder, saved_tagger, tmp_path, monkeypatch):
    long = [{**row, "headline": "the city " * 900} for row in TEXT[:14]]
    launch(
        2, "-m", "discourse_hf", "distil", distil_recipe(encoder, tmp_path, [saved_tagger], text=long), "--max_steps", 4
    )
    assert len(list((tmp_path / "labels").glob("*/*"))) > 2
    expected = labelled(load_tagger(saved_tagger), tmp_path / "other", long)
    monkeypatch.delattr(Teacher, "probabilities")
    torch.testing.assert_close(
        labelled(load_tagger(saved_tagger), tmp_path / "labels", long), expected, atol=0.02, rtol=0
    )
    assert "14 documents" in load_tagger(tmp_path / "run/model").card


def test_stored_labels_are_what_the_teacher_predicts(tagger, tmp_path, monkeypatch):
    monkeypatch.setattr(teaching, "number_format", lambda *_: torch.float32)
    tagger.config.tasks[0]["temperature"] = 0.3
    for row, labels in zip(TEXT, labelled(tagger, tmp_path, TEXT), strict=True):
        for task in ("role", "topics"):
            expected = [list(result["scores"].values()) for result in tagger.predict(row, task=task, precision="fp32")]
            torch.testing.assert_close(labels[task], torch.tensor(expected), atol=1e-3, rtol=0)


@pytest.mark.parametrize("int8", [False, True])
def test_a_fast_teacher_gives_nearly_the_same_labels(saved_tagger, tmp_path, request, int8):
    if int8:
        request.getfixturevalue("without_amx")
    exact, fast = (
        torch.cat(
            [row["role"] for row in label_rows([Teacher(load_tagger(saved_tagger), tmp_path, fast=fast)], TEXT)[0]]
        )
        for fast in (False, True)
    )
    assert len(list(tmp_path.iterdir())) == 2
    torch.testing.assert_close(fast, exact, atol=0.03, rtol=0)


def test_teachers_with_the_same_frozen_layers_run_them_once(encoder, tmp_path):
    models, calls = [make_tagger(encoder) for _ in range(3)], []
    models[1].encoder.encoder.layer[-1].output.dense.weight.data *= 9
    models[2].encoder.encoder.layer[0].output.dense.weight.data *= 9
    alone = [labelled(model, tmp_path / "alone", TEXT[:3]) for model in models]
    for number, model in enumerate(models):
        model.encoder.embeddings.register_forward_hook(lambda *_, number=number: calls.append(number))
    together = label_rows([Teacher(model, tmp_path / "together") for model in models], TEXT[:3])
    assert calls == [0, 2]
    torch.testing.assert_close(together, alone, atol=0, rtol=0)
    assert not torch.equal(alone[0][0]["role"], alone[1][0]["role"])


def test_labelling_continues_where_it_was_cut_off(encoder, tagger, tmp_path, monkeypatch):
    monkeypatch.setattr(teaching, "_CHARACTERS_AT_ONCE", 300)
    whole, seen, limit = labelled(tagger, tmp_path / "whole", TEXT), [], 20
    run = Teacher.probabilities

    def counting(self, rows, shared):
        if len(seen) > limit:
            raise KeyboardInterrupt
        seen.extend(rows)
        return run(self, rows, shared)

    monkeypatch.setattr(Teacher, "probabilities", counting)
    with pytest.raises(KeyboardInterrupt):
        labelled(tagger, tmp_path / "cut", TEXT)
    limit = math.inf
    torch.testing.assert_close(labelled(tagger, tmp_path / "cut", TEXT), whole, atol=0, rtol=0)
    assert len(seen) == len(set(seen)) == len(TEXT)

    next((tmp_path / "cut").glob("*/*")).write_bytes(b"torn")
    torch.testing.assert_close(labelled(tagger, tmp_path / "cut", TEXT), whole, atol=0, rtol=0)
    assert len(TEXT) < len(seen) < len(TEXT) + 10

    seen.clear()
    other = make_tagger(encoder)
    other.context.lstm.bias_hh_l0.data += 1
    labelled(other, tmp_path / "cut", TEXT)
    assert len(seen) == len(TEXT)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--tasks.role.name", "kind"], "no head for the first task, 'kind'"),
        (
            ["--tasks.role.data_dir", "topics.jsonl", "--tasks.role.options", "{task_type: multilabel}"],
            "the student's is multilabel",
        ),
        (["--distil.teachers", "[]"], "names of its teachers"),
        (["--distil.sample", "0"], "sample in distil is 0"),
        (["--distil.corpus", "gdtb"], "gdtb holds pairs"),
        (["--distil.teacher", "x"], "Did you mean 'teachers'"),
    ],
)
def test_a_wrong_recipe_is_refused_before_labelling(
    cli, encoder, saved_tagger, tmp_path, monkeypatch, options, message
):
    monkeypatch.chdir(tmp_path)
    status, _, errors = cli("distil", distil_recipe(encoder, tmp_path, [saved_tagger]), *options)
    assert (status, message in errors, (tmp_path / "labels").exists()) == (2, True, False)


def test_distil_needs_its_section(cli, encoder, tmp_path):
    status, _, errors = cli("distil", write_recipe(encoder, tmp_path))
    assert (status, "names no teacher" in errors) == (2, True)


def test_the_soft_loss_is_the_expected_weighted_loss():
    logits, targets, weights = [0.3, -1.0], [0.25, 0.75], [2.0, 0.5]
    tensors = (torch.tensor([logits] * 3), torch.tensor([targets] * 3), torch.tensor(weights))
    total, sigmoids = sum(map(math.exp, logits)), [1 / (1 + math.exp(-z)) for z in logits]
    multiclass = -sum(w * p * (z - math.log(total)) for w, p, z in zip(weights, targets, logits, strict=True))
    cells = [
        -w * p * math.log(q) - (1 - p) * math.log(1 - q) for w, p, q in zip(weights, targets, sigmoids, strict=True)
    ]
    assert soft_loss({"type": "multiclass"}, *tensors).item() == pytest.approx(multiclass)
    assert soft_loss({"type": "multilabel"}, *tensors).item() == pytest.approx(sum(cells) / 2)


@given(st.integers(0, 20), st.integers(1, 20), st.integers(0, 20))
def test_a_long_shared_run_is_found_however_it_is_split(start, length, cut):
    words = [f"word{number}" for number in range(40)]
    shared = ["New", *(word.upper() + "," for word in words[start : start + length]), "end."]
    row = {"sentences": [" ".join(shared[:cut]), " ".join(shared[cut:])]}
    held_out = [{"sentences": [" ".join(words[:9]), " ".join(words[9:])]}]
    assert without_overlap(TAGGING, [row], held_out) == ([] if length >= OVERLAP_WORDS else [row])


def test_each_topic_of_the_examples_gets_its_share_of_the_sample():
    rows = [{"sentences": [text]} for text in ("vote a", "vote b", "vote c d", "cake", "flood e f", "flood g h i")]
    examples = [{"sentences": ["vote"]}, {"sentences": ["flood"]}]
    assert most_similar(TAGGING, rows, examples, 4) == [rows[index] for index in (0, 4, 1, 5)]
    assert len(most_similar(TAGGING, rows, examples, 99)) == len(rows)


@pytest.mark.parametrize("head", ["", "role"])
def test_a_brief_is_made_around_the_lead(head):
    sentences = [" ".join(f"s{number}w{word}," for word in range(20)) for number in range(8)]
    rows = [
        {"id": str(at), "headline": "Storm", "sentences": sentences, "labels": [[int(i == at % 9)] for i in range(8)]}
        for at in range(900)
    ]
    rows = [row | {"soft_labels": {"role": torch.eye(2)[torch.tensor(row["labels"])[:, 0]]}} for row in rows]
    rows = [row | {"labels": [["main" if is_lead else "other"] for (is_lead,) in row["labels"]]} for row in rows]
    briefs = Excerpts(openings=1, lead="main").with_excerpts(rows, ["other", "main"], head)[900:]
    assert len(briefs) == 800
    assert {row["labels"].index(["main"]) for row in briefs} == {0, 1}
    shortened = 0
    for row in briefs:
        lead, at = int(row["id"].removesuffix("~opening")) % 9, row["labels"].index(["main"])
        assert at == 0 or lead == 1
        assert row["soft_labels"]["role"].argmax(1).tolist() == [labels == ["main"] for labels in row["labels"]]
        assert all(map(str.startswith, sentences[lead - at :], (one.removesuffix(".") for one in row["sentences"])))
        assert len({one.endswith(".") for one in row["sentences"][at:]}) == 1
        shortened += row["sentences"][at].endswith(".")
    assert shortened == pytest.approx(400, abs=50)
    assert all(row["sentences"] == sentences for row in rows)
    with pytest.raises(ValueError, match="unknown lead 'mian'"):
        Excerpts(openings=1, lead="mian").with_excerpts(rows, ["other", "main"])


def test_excerpts_keep_the_labels_of_their_sentences():
    rows = [
        {**row, "headline": "Storm", "soft_labels": {"a": torch.arange(len(row["labels"]))}}
        for row in make_documents(400)
    ]
    result = Excerpts(without_headline=0.25, openings=0.5).with_excerpts(rows)
    whole, openings, by_id = result[:400], result[400:], {row["id"]: row for row in rows}
    assert [row["sentences"] for row in whole] == [row["sentences"] for row in rows]
    assert (sum(not row["headline"] for row in whole), len(openings)) == pytest.approx((100, 200), abs=30)
    assert {row["headline"] for row in openings} == {"", "Storm"}
    for row in openings:
        original, count = by_id[row["id"].removesuffix("~opening")], len(row["sentences"])
        assert (row["sentences"], row["labels"]) == (original["sentences"][:count], original["labels"][:count])
        assert row["soft_labels"]["a"].tolist() == list(range(count))
    random.Random(0).shuffle(rows)
    assert {row["id"] for row in Excerpts(openings=0.5).with_excerpts(rows)} == {row["id"] for row in result}


@pytest.mark.slow
def test_a_second_round_gets_other_text(cli, encoder, saved_tagger, tmp_path):
    recipe, stored = distil_recipe(encoder, tmp_path, [saved_tagger], sample=5), []
    for skip in (0, 5, 3):
        assert cli("distil", recipe, "--distil.skip", skip, "--max_steps", 1, "--overwrite")[0] == 0
        stored.append(len(Teacher(load_tagger(saved_tagger), tmp_path / "labels").stored))
    assert stored == [5, 10, 10]
    assert "no documents are left" in cli("distil", recipe, "--distil.skip", 99, "--overwrite")[2]


def test_a_student_with_its_teachers_frozen_layers_runs_them_once(cli, encoder, saved_tagger, tmp_path, monkeypatch):
    expected = labelled(load_tagger(saved_tagger), tmp_path / "alone", TEXT)
    monkeypatch.delattr(teaching, "frozen_states")
    assert (
        cli(
            "distil",
            distil_recipe(encoder, tmp_path, [saved_tagger]),
            "--max_steps",
            1,
            "--bf16",
            has_native_bf16(torch.device("cpu")),
        )[0]
        == 0
    )
    torch.testing.assert_close(
        labelled(load_tagger(saved_tagger), tmp_path / "labels", TEXT), expected, atol=0.02, rtol=0
    )
