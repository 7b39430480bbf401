"""What the README shows is what the package gives."""

import re

from .processes import ROOT

BLOCKS = dict(re.findall(r"```(text|python)\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL))


def test_the_python_example_prints_what_it_says(capsys):
    exec(BLOCKS["python"], {})
    assert f"# {capsys.readouterr().out}" == BLOCKS["python"].splitlines(True)[-1]


def test_the_output_is_that_of_the_quickstart(cli, monkeypatch):
    def without_scores(text):
        return [re.sub(r" +\d\.\d\d +", " ", line).removesuffix("...") for line in text.splitlines()]

    monkeypatch.chdir(ROOT)
    printed = without_scores(
        cli("tag", "examples/data/article.txt", "--model", "small", "--format", "text", "--precision", "fp32")[1]
    )
    shown = without_scores(BLOCKS["text"])
    assert len(shown) > 4
    assert [line[: len(start)] for line, start in zip(printed, shown, strict=False)] == shown
