"""docs/language-models.md runs from top to bottom, on the stand-in server and a tiny encoder."""

import json
import random
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from discourse_hf.results.run_record import read_run_record

from ..processes import ROOT
from .stand_in_chat import completion

# The stand-in labels by the words "claim" and "evidence", so it takes a figure for `other`.
TRUE_LABELS = {"claim": "claim", "evidence": "evidence", "figure": "evidence", "weather": "other", "riddle": "other"}


def true_label(sentence):
    return TRUE_LABELS[sentence.split()[2]]


def write_archive(folder, count):
    generator, lines = random.Random(count), []
    for number in range(count):
        kinds = generator.choices(list(TRUE_LABELS), weights=[8, 4, 4, 4, 1], k=8)
        text = " ".join(f"Here is {kind} number {generator.randrange(10**6)} for you." for kind in kinds)
        lines.append(json.dumps({"id": f"a{number}", "outlet": ["Herald", "Post"][number % 2], "text": text}))
    folder.mkdir()
    (folder / "articles.jsonl").write_text("\n".join(lines), encoding="utf-8")


def leave_out_the_riddles(request):
    return completion({key: label for key, label in request.labels().items() if "riddle" not in request.asked[key]})


def fill_in(path):
    sample = pd.read_csv(path, dtype=str, keep_default_na=False)
    is_drawn = ~sample["drawn"].str.lower().isin(["", "0", "false"])
    sample.assign(checked_label=sample["text"].map(true_label).where(is_drawn, "")).to_csv(path, index=False)


def test_the_guide(cli, server, encoder, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("discourse_hf.training.cache.HF_HOME", tmp_path)
    write_archive(Path("archive"), 60)
    write_archive(Path("more_articles"), 3)
    server.respond = leave_out_the_riddles
    guide = (ROOT / "docs/language-models.md").read_text(encoding="utf-8")
    guide = guide.replace("http://localhost:8000/v1", server.url)
    guide = guide.replace("start_from: small", f"encoder: {encoder.as_posix()}\ntraining: {{num_train_epochs: 1}}")
    yaml_names, names = iter(re.findall(r"Save .* as `(\w+\.yaml)`", guide)), {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", guide, re.DOTALL):
        if language == "yaml":
            Path(next(yaml_names)).write_text(block, encoding="utf-8")
        elif language == "python":
            requests = len(server.requests)
            exec(block, names)
            assert (capfd.readouterr().out, len(server.requests)) == ("0\n", requests)
        for line in block.splitlines() if language == "bash" else ():
            if line.startswith("# Fill in"):
                fill_in("check.csv")
            else:
                status, _, remarks = cli(*shlex.split(line)[1:])
                assert status == 0, remarks

    labels = pd.read_csv("labels.csv")
    assert labels["unlabelled"].tolist() == labels["text"].str.contains("riddle").tolist()
    assert names["sentences"]["label"].fillna("").tolist() == labels["label"].fillna("").tolist()
    report = Path("shares.html").read_text(encoding="utf-8")
    assert "your-model" in report
    assert read_run_record(Path("labels.csv")).model.prompt_digest in report

    assert cli("shares", "labels.csv", "--checked", "check.csv", "--output", "shares.csv")[0] == 0
    evidence = pd.read_csv("shares.csv").set_index("label").loc["evidence"]
    true_share = (labels["text"].map(true_label) == "evidence").mean()
    assert (labels["label"] == "evidence").mean() < evidence["low"] < true_share < evidence["high"]
    assert evidence["share"] == pytest.approx(true_share, abs=0.05)

    heads = json.loads(Path("runs/student/model/config.json").read_bytes())["tasks"]
    assert [head["name"] for head in heads] == ["my_labels", "llm_labels"]
    assert set(pd.read_csv("more_labels.csv")["label"]) <= set(TRUE_LABELS.values())
    assert cli("sample", "more_labels.csv", "--sentences", 10, "--output", "second.csv")[0] == 0
