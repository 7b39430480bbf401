"""A language model's output goes to `sample`, `shares` and training unchanged."""

import json

import openpyxl
import pandas as pd
import pytest

from discourse_hf import load_corpus, shares
from discourse_hf.results.run_record import read_run_record

from .test_command import leave_out_the_unanswerable

CODEBOOK = """
labels:
  claim: {meaning: An assertion., examples: [It is too late.]}
  evidence: Its support.
  rumour: What nobody has confirmed.
rules: [Take the first that fits.]
multilabel: %s
"""
TEXT = "The mayor made claim {0}. The evidence is thin in case {0}. Question {0} is unanswerable."


@pytest.mark.parametrize(("suffix", "multilabel"), [("csv", "false"), ("jsonl", "true"), ("xlsx", "true")])
def test_from_a_codebook_to_corrected_shares(cli, server, tmp_path, suffix, multilabel):
    articles, book, roles = tmp_path / "articles.jsonl", tmp_path / "codebook.yaml", tmp_path / f"roles.{suffix}"
    articles.write_text("\n".join(json.dumps({"id": f"a{n}", "text": TEXT.format(n)}) for n in range(14)))
    book.write_text(CODEBOOK % multilabel)
    server.respond = leave_out_the_unanswerable
    assert cli("tag", articles, "--labels", book, "--llm", "some/model", "--llm-url", server.url, "-o", roles)[0] == 0
    counted = shares(roles)
    assert counted[["label", "share", "unlabelled"]].to_numpy().tolist() == [
        ["claim", 0.5, 14],
        ["evidence", 0.5, 14],
        ["rumour", 0, 14],
    ]

    check = tmp_path / "check.xlsx"
    assert cli("sample", roles, "--articles", 12, "-o", check)[0] == 0
    told = {cell for row in openpyxl.load_workbook(check)["labels"].values for cell in row}
    assert {"What nobody has confirmed.", "It is too late.", "Take the first that fits."} <= told
    rows = pd.read_excel(check)
    rows["checked_label"] = rows["sentence"].map({1: "claim", 2: "evidence", 3: "rumour"})
    rows.to_excel(check, index=False)

    table = shares(roles, checked=check)
    assert table["share"].tolist() == pytest.approx([1 / 3] * 3, abs=1e-6)
    digest = read_run_record(roles).model.prompt_digest
    assert table.attrs["method"].startswith(
        f"The language model 'some/model', with the prompt whose digest is {digest}"
    )
    assert len(load_corpus("checked", check)["train"]) == 12
