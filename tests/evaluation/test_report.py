import json
import random
import re

import numpy as np
import pytest
from scipy.stats import bootstrap, spearmanr
from sklearn.metrics import confusion_matrix, f1_score

from discourse_hf.evaluation.bootstrap import document_counts, paired_bootstrap
from discourse_hf.results.run_files import write_result

from ..training.helpers import write_recipe

LABELS = ["a", "$b$", "<c>"]
BASELINES = {"validation": {"TF-IDF": {"micro_f1": 0.412, "macro_f1": 0.307}}, "test": {}}


def made_up_run(folder, accuracy, *, kind="multiclass", documents=40):
    """Gives the gold and the predicted indices, each as (documents, 5), and the other head's one label."""
    gold, generator, items = np.random.default_rng(0).integers(3, size=(documents, 5)), random.Random(accuracy), []
    predicted = np.array([[x if generator.random() < accuracy else (x + 1) % 3 for x in row] for row in gold])
    other = [generator.random() < (0.8 if guess == 0 else 0.2) for guess in predicted.flat]
    for at, (truth, guess) in enumerate(zip(gold.flat, predicted.flat, strict=True)):
        scores = {"main": [0.75 if index == guess else 0.125 for index in range(3)], "other": [0.9 * other[at], 0]}
        items.append(
            {"document": str(at // 5), "text": "<script>x</script>", "gold": [LABELS[truth]], "scores": scores}
        )
    heads = {
        "main": {"labels": LABELS, "type": kind, "thresholds": [0.5] * 3},
        "other": {"labels": ["x", "never"], "type": "multilabel", "thresholds": [0.5, 0.5]},
    }
    folder.mkdir(parents=True)
    splits = {"validation": [*items, {**items[0], "gold": None}]}
    write_result(folder / "predictions.json", {"task": "main", "heads": heads, "splits": splits})
    (folder / "metrics.json").write_text(json.dumps({"run": {"evaluations": []}, "baselines": BASELINES}))
    return gold, predicted, other


def report(cli, folder, *arguments):
    status, _, errors = cli("report", *arguments, "-o", folder / "report.html", "--overwrite")
    assert status == 0, errors
    return json.loads((folder / "report.json").read_text()), (folder / "report.html").read_text()


def test_every_figure_against_scikit_learn_and_scipy(cli, tmp_path):
    gold, weak, _ = made_up_run(tmp_path / "weak/run", 0.55)
    _, strong, other = made_up_run(tmp_path / "strong/run", 0.8)
    content, page = report(cli, tmp_path, tmp_path / "weak/run", tmp_path / "strong/run")
    run, comparison = content["runs"][1], content["comparisons"][0]
    matrices = [confusion_matrix(gold.flat[:], side.flat[:]) for side in (strong, weak)]
    assert (run["name"], run["confusion"]) == ("strong/run", matrices[0].tolist())
    mistakes = matrices[0] - np.diag(matrices[0].diagonal())
    gold_label, predicted_label = np.unravel_index(mistakes.argmax(), mistakes.shape)
    assert run["largest_confusions"][0] == {
        "gold": LABELS[gold_label],
        "predicted": LABELS[predicted_label],
        "count": mistakes.max(),
        "share": pytest.approx(mistakes.max() / matrices[0][gold_label].sum()),
    }
    assert [row["count"] for row in run["largest_confusions"]] == sorted(mistakes[mistakes > 0], reverse=True)
    assert comparison["confusion_change"] == (matrices[0] - matrices[1]).tolist()
    assert [row["predicted"] for row in run["scores"]["per_class"].values()] == matrices[0].sum(0).tolist()
    assert run["calibration"]["error"] == pytest.approx(abs(0.75 - (gold == strong).mean()))
    assert run["head_correlations"]["other"]["values"][0] == [
        pytest.approx(spearmanr(strong.flat[:] == 0, other)[0]),
        None,
    ]
    assert all([row["predicted"]] != row["gold"] for row in run["confident_mistakes"])

    macro = [f1_score(gold.flat[:], side.flat[:], average="macro") for side in (strong, weak)]
    assert comparison["macro_f1"]["difference"] == pytest.approx(macro[0] - macro[1])
    gains = (strong == gold).mean(1) - (weak == gold).mean(1)
    expected = bootstrap([gains], np.mean, method="percentile", rng=0).confidence_interval
    assert comparison["micro_f1"]["interval"] == pytest.approx(expected, abs=0.011)
    assert comparison["micro_f1"]["p"] < 0.01

    assert "&lt;script&gt;x" in page
    assert not re.search(rf'<script|<c>|(src|href)="(?!data:)|{re.escape(str(tmp_path))}', page)


def test_equal_runs_do_not_differ_and_unlike_ones_are_refused(cli, tmp_path):
    for name, documents in (("one", 40), ("two", 40), ("short", 9)):
        made_up_run(tmp_path / name, 0.7, kind="multilabel", documents=documents)
    content, page = report(cli, tmp_path, tmp_path / "one", tmp_path / "two")
    assert content["comparisons"][0]["macro_f1"] == {"difference": 0, "interval": [0, 0], "p": 1}
    assert (content["runs"][0]["confusion"], "could be chance" in page) == (None, True)
    for arguments, words in [
        ([tmp_path / "short"], "scored on different sentences"),
        (["--split", "test"], "--do_predict"),
        ([tmp_path], "holds neither predictions.json"),
        (["-o", tmp_path / "report.html"], "Replace it with --overwrite"),
        (["-o", tmp_path / "one/metrics.html", "--overwrite"], "would replace"),
    ]:
        assert words in cli("report", tmp_path / "one", "-o", tmp_path / "new.html", *arguments)[2]


def test_seeds_that_disagree_widen_the_interval():
    # Each seed is equally right in every document, so only the seeds can vary.
    gold, documents = np.eye(2, dtype=bool)[[0] * 40], [str(at // 10) for at in range(40)]
    right = {n: document_counts(documents, gold, gold == (np.arange(40) % 10 < n)[:, None]) for n in (4, 5, 6, 8)}
    steady, mixed = (paired_bootstrap([right[a], right[b]], [right[5]], "ab")["micro_f1"] for a, b in ((6, 6), (4, 8)))
    assert (steady["difference"], mixed["difference"]) == pytest.approx((0.1, 0.1))
    assert [*steady["interval"], *mixed["interval"]] == pytest.approx([0.1, 0.1, -0.1, 0.3])
    assert steady["p"] < 0.01 < 0.4 < mixed["p"]


@pytest.mark.slow
def test_a_trained_runs_report_repeats_its_metrics(cli, encoder, tmp_path):
    assert cli("train", write_recipe(encoder, tmp_path), "--do_predict")[0] == 0
    expected = json.loads((tmp_path / "run/metrics.json").read_text())
    for split in ("validation", "test"):
        (run,) = report(cli, tmp_path, tmp_path / "run", "--split", split)[0]["runs"]
        assert run["scores"]["macro_f1"] == expected[split]["role"]["macro_f1"]
        assert run["baselines"] == expected["baselines"][split] != {}
    assert ([row["epoch"] for row in run["learning_curve"]], list(run["head_correlations"])) == ([1, 2], ["topics"])


def test_cohens_kappa(cli, tmp_path):
    # 20 both yes, 15 both no, 5 and 10 apart: 0.7 observed, and 0.5 by chance.
    pairs = [("yes", "yes")] * 20 + [("no", "no")] * 15 + [("yes", "no")] * 5 + [("no", "yes")] * 10 + [("no", "")]
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    for side, path in enumerate(paths):
        rows = [f"d{at // 3},Sentence {at}.,{pair[side]}\n" for at, pair in enumerate(pairs)]
        path.write_text("doc_id,sentence,label\n" + "".join(rows))
    content, page = report(cli, tmp_path, "--agreement", *paths)
    found = content["agreement"]
    assert (found["kappa"], found["per_class"]["no"]) == pytest.approx((0.4, 0.4))
    assert (found["shared"], found["only_in_one"], "0.40" in page) == (50, 1, True)
    paths[1].write_text(paths[1].read_text().replace("Sentence 4.", "Another."))
    assert "document 'd1', sentence 2 reads" in cli("report", "--agreement", *paths, "-o", tmp_path / "new.html")[2]
