import json
import shutil

import pytest
from transformers import Trainer, TrainingArguments, pipeline

from discourse_hf import DiscourseTagger, DocumentCollator
from discourse_hf.models.digests import article_digests
from discourse_hf.models.errors import UserError
from discourse_hf.models.training_record import RECORD_FILE, TrainingRecord
from discourse_hf.pretrained.compact import quantised, save_eight_bit

from ..tiny import make_classifier, make_documents, make_pairs, make_tagger
from .test_copies import document, sentences

NOTICE = sentences(5, "notice")
LEARNT, FRESH = ([document(NOTICE, sentences(6, f"{side} {n}")) for n in range(3)] for side in ("learnt", "fresh"))


def marks(model, rows):
    return [result[0].get("trained_on", False) for result in model.predict(rows)]


def as_an_earlier_release_saved(model, folder, rows):
    model.save_pretrained(folder)
    (folder / RECORD_FILE).unlink()
    config = json.loads((folder / "config.json").read_text())
    digests = sorted({digest for row in rows for digest in article_digests(row["sentences"])})
    (folder / "config.json").write_text(json.dumps(config | {"trained_on": digests}))
    return digests


def test_the_record_is_saved_in_every_local_form_and_marks_only_its_documents(tagger, tmp_path):
    tagger.training_record.add(LEARNT[:2])
    tagger.training_record.add_validation(LEARNT[2:])
    tagger.save_pretrained(tmp_path / "whole")
    save_eight_bit(quantised(tagger.state_dict()), tmp_path / "eight_bit", tagger)
    for form in ("whole", "eight_bit"):
        model = DiscourseTagger.from_pretrained(tmp_path / form)
        assert marks(model, LEARNT + FRESH) == [True] * 3 + [False] * 3
        assert model.training_record.learnt_among(LEARNT) == [True, True, False]
        assert (model.training_record.is_known, model.is_bundled) == (True, False)
        assert (tmp_path / form / ".gitignore").read_text().split() == [RECORD_FILE]


@pytest.mark.slow
def test_no_route_to_the_hub_carries_a_record(hub, tagger, tmp_path):
    old_digests = as_an_earlier_release_saved(tagger, tmp_path / "old", FRESH)
    model = DiscourseTagger.from_pretrained(tmp_path / "old")
    model.training_record.add(LEARNT)
    model.push_to_hub("lab/model")
    model.config.push_to_hub("lab/config")
    model.save_pretrained(tmp_path / "saved", push_to_hub=True, repo_id="lab/saved")
    pipeline("discourse-tagging", model=model).push_to_hub("lab/pipeline")
    arguments = TrainingArguments(
        str(tmp_path / "stock"),
        max_steps=1,
        save_steps=1,
        push_to_hub=True,
        hub_model_id="lab/stock",
        hub_strategy="all_checkpoints",
        remove_unused_columns=False,
        use_cpu=True,
        disable_tqdm=True,
    )
    collator = DocumentCollator(model.tokenizer, model.config)
    trainer = Trainer(model, arguments, train_dataset=make_documents(2), data_collator=collator)
    trainer.train()
    trainer.push_to_hub()

    secrets = [*old_digests, *json.loads((tmp_path / "saved" / RECORD_FILE).read_text())["texts"]]
    assert len(hub.repos) == 5
    for repo in hub.repos.values():
        sent = b"".join(repo.files.values())
        assert "config.json" in repo.files
        assert not any(secret.encode() in sent for secret in secrets)
    pulled = DiscourseTagger.from_pretrained("lab/model", cache_dir=tmp_path / "cache").training_record
    assert (bool(pulled), pulled.is_known) == (False, False)


def test_an_earlier_model_knows_its_documents_and_not_their_notice(tagger, tmp_path):
    short, middling = document(["Patient 4711 tested positive."]), document(sentences(5, "middling"))
    as_an_earlier_release_saved(tagger, tmp_path / "old", [*LEARNT, short, middling])
    DiscourseTagger.from_pretrained(tmp_path / "old").save_pretrained(tmp_path / "again")
    assert "trained_on" not in (tmp_path / "again/config.json").read_text()
    notes = [document(NOTICE, [word]) for word in ("Yes.", "No.")]
    for folder in ("old", "again"):
        model = DiscourseTagger.from_pretrained(tmp_path / folder)
        assert marks(model, [*LEARNT, short, *FRESH, *notes]) == [True] * 4 + [False] * 5
        assert model.training_record.learnt_among([middling, *notes]) == [True, False, False]
        assert model.training_record.learnt_among([middling], is_validation_split=True) == [False]
        assert not model.training_record.is_known


def test_training_that_adds_no_rows_leaves_the_record_incomplete(encoder):
    for adds in (True, False):
        model, rows = make_tagger(encoder), make_documents(2)
        if adds:
            model.training_record.add(rows)
        model.predict(rows)
        assert model.training_record.is_known
        model(**DocumentCollator(model.tokenizer, model.config)(rows)).loss.backward()
        assert model.training_record.is_known is adds


def test_a_record_takes_over_another_with_its_gaps(encoder):
    pairs, record, teacher = make_pairs(2), make_classifier(encoder).training_record, TrainingRecord(is_known=False)
    teacher.add(pairs[:1])
    record.update(teacher)
    assert (record.learnt_among(pairs), record.is_known) == ([True, False], False)


def test_saving_over_another_model_removes_its_record_and_a_damaged_one_is_named(tagger, tmp_path):
    tagger.training_record.add(LEARNT)
    tagger.save_pretrained(tmp_path)
    (tmp_path / RECORD_FILE).write_text('{"format_version": 1')
    with pytest.raises(UserError, match=f"{RECORD_FILE} cannot be read"):
        DiscourseTagger.from_pretrained(tmp_path)
    tagger.training_record = TrainingRecord(is_known=False)
    tagger.save_pretrained(tmp_path)
    assert not DiscourseTagger.from_pretrained(tmp_path).training_record


def test_the_weights_digest_follows_the_weights_and_not_the_folder(tagger, saved_tagger):
    assert DiscourseTagger.from_pretrained(saved_tagger).weights_digest() == (digest := tagger.weights_digest())
    tagger.head(None).bias.data[0] += 1
    assert tagger.weights_digest() != digest


def test_only_a_folder_with_a_model_takes_a_bundled_name(saved_tagger, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small").mkdir()
    (tmp_path / "small/config.json").write_text('{"source": "a scraper"}')
    model = DiscourseTagger.from_pretrained("small")
    assert model.is_bundled
    model.training_record.add(LEARNT)
    assert (model.is_bundled, model.training_record.is_known) == (False, True)
    shutil.copytree(saved_tagger, tmp_path / "general")
    assert DiscourseTagger.from_pretrained("general").config.task_names == ["role", "topics"]
