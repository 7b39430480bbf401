import json

import pytest

from discourse_hf import DiscourseTagger
from discourse_hf.models.training_record import TrainingRecord

from ..models.test_copies import sentences
from ..tiny import make_classifier, make_pairs

TEXTS = [sentences(10, number) for number in range(6)]


def write_table(path, texts, splits):
    labels = ["event", "context", "opinion"]
    rows = [
        {"id": str(number), "sentences": text, "labels": [labels[at % 3] for at in range(len(text))], "split": split}
        for number, (text, split) in enumerate(zip(texts, splits, strict=True))
    ]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return ["--corpus", "table", "--data-dir", path, "--task", "role"]


def test_learnt_documents_are_left_out_and_counted(cli, tagger, tmp_path):
    tagger.training_record.add({"sentences": text} for text in TEXTS[:3])
    tagger.save_pretrained(tmp_path / "model")
    command = ["evaluate", "--model", tmp_path / "model"]
    copies = [TEXTS[0], [" ".join(TEXTS[1])], TEXTS[2][:4]]
    mixed = write_table(tmp_path / "mixed.jsonl", [*copies, *TEXTS[3:]], ["test"] * 6)
    clean = write_table(tmp_path / "clean.jsonl", TEXTS[3:], ["test"] * 3)
    with_copies, without = (json.loads(cli(*command, *data, "--json")[1]) for data in (mixed, clean))
    assert with_copies == without | {"left_out": 3}
    assert (without["left_out"], without["support"]) == (0, 30)
    assert "left out: 3 documents" in cli(*command, *mixed)[1]

    own = write_table(tmp_path / "own.jsonl", TEXTS[:3], ["train"] * 3)
    status, output, error = cli(*command, *own, "--split", "train")
    assert (status, output) == (2, "")
    assert "has learnt from every labelled document" in error


def test_without_a_record_the_copies_of_the_training_split_are_left_out(cli, tagger, tmp_path):
    tagger.training_record = TrainingRecord(is_known=False)
    tagger.save_pretrained(tmp_path / "model")
    data = write_table(tmp_path / "data.jsonl", [TEXTS[0], TEXTS[0][3:8], TEXTS[1]], ["train", "test", "test"])
    _, output, error = cli("evaluate", "--model", tmp_path / "model", *data, "--json")
    assert (json.loads(output)["left_out"], json.loads(output)["support"]) == (1, 10)
    assert "no full record of its training texts" in error


def test_learnt_pairs_are_left_out(cli, encoder, tmp_path):
    model, pairs = make_classifier(encoder), make_pairs(12)
    model.training_record.add(pairs[:5])
    model.save_pretrained(tmp_path / "model")
    rows = [{"arg1": pair["arg1"], "arg2": pair["arg2"], "label": pair["labels"][0], "split": "test"} for pair in pairs]
    (tmp_path / "pairs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    data = ["--corpus", "pair_table", "--data-dir", tmp_path / "pairs.jsonl", "--task", "relation"]
    scores = json.loads(cli("evaluate", "--model", tmp_path / "model", *data, "--json")[1])
    assert (scores["left_out"], scores["support"]) == (5, 7)


@pytest.mark.slow
@pytest.mark.parametrize("has_record", [True, False])
def test_a_bundled_model_is_not_scored_on_its_public_training_split(cli, real_data, tmp_path, has_record):
    model = DiscourseTagger.from_pretrained("general")
    if not has_record:
        model.training_record = TrainingRecord(is_known=False)
    model.save_pretrained(tmp_path)
    data = ["--corpus", "biorc800", "--data-dir", real_data / "biorc800", "--split", "train"]
    status, _, error = cli("evaluate", "--model", tmp_path, *data)
    assert status == 2
    assert "has learnt from every labelled document" in error
