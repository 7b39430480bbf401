import pytest

from discourse_hf.cli.tables import print_classes

ONE_CLASS = {"precision": 1.0, "recall": 1.0, "f1": 1.0, "support": 3, "predicted": 3}
SCORES = {"micro_f1": 1.0, "macro_f1": 1.0, "support": 3, "documents": 1, "per_class": {"cause": ONE_CLASS}}


@pytest.mark.parametrize(
    ("schema", "units", "suggests_folds"),
    [("documents", "sentences", True), ("pairs", "pairs", True), ("parses", "relations", False)],
)
def test_the_caution_on_a_small_split_fits_the_kind_of_model(capsys, schema, units, suggests_folds):
    print_classes("validation", SCORES, schema)
    printed = capsys.readouterr().out
    assert f"rest on 3 {units} in 1 document" in printed
    assert ("--folds" in printed) == suggests_folds


def test_folds_are_not_suggested_after_folds(capsys):
    print_classes("pooled folds", SCORES, "documents", is_cross_validated=True)
    printed = capsys.readouterr().out
    assert ("too few" in printed, "--folds" in printed) == (True, False)
