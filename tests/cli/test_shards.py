"""Jobs that share a run without knowing of each other, and engines that map a tagger over batches."""

import pickle
import subprocess
import sys
import time
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pytest
import torch
from datasets import Dataset
from pyarrow import parquet

from discourse_hf import BatchTagger
from discourse_hf.inference import batch_tagger as batching
from discourse_hf.results import parts, survey

from ..processes import environment, python
from ..tiny import make_classifier, make_documents
from .test_tag import ODD, many, write_lines


@pytest.fixture
def run(cli, saved_tagger, tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "_MOST_PER_BLOCK", 2)
    source = write_lines(tmp_path / "in.jsonl", ODD[:3] * 4)
    return lambda *options: cli("tag", source, "--model", saved_tagger, "--task", "all", "--keep", "outlet", *options)


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet", "xlsx", "html"])
def test_shards_in_any_order_and_repeated_give_one_processs_bytes(run, tmp_path, suffix):
    one, output = tmp_path / f"one.{suffix}", tmp_path / f"out.{suffix}"
    run("-o", one)
    time.sleep(suffix == "xlsx")  # a workbook's clock counts seconds
    for shard, said in [("3/3", "Tagged 4 art"), ("1/3", "4 more are left"), ("3/3", "Tagged 0 art")]:
        status, _, errors = run("-o", output, "--shard", shard)
        assert (status, said in errors, output.exists()) == (0, True, False)
    for shard in ("2/3", "1/3", "2/3", "3/3"):
        assert (run("-o", output, "--shard", shard)[0], output.read_bytes()) == (0, one.read_bytes())
        assert not list(tmp_path.glob(".*"))


def test_resume_finishes_what_shards_have_left(run, tmp_path):
    run("-o", one := tmp_path / "one.csv")
    run("-o", output := tmp_path / "out.csv", "--shard", "2/5")
    assert "is unfinished" in run("-o", output)[2]
    assert "it was begun with task" in run("-o", output, "--shard", "1/5", "--task", "topics")[2]
    assert "after 2 done earlier" in run("-o", output, "--resume")[2]
    assert output.read_bytes() == one.read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--shard 0/3 -o a.csv", "from 1"),
        ("--shard 3 -o a.csv", "as in 3/16"),
        ("--shard 1/3", "--output"),
        ("--shard 1/3 -o a.csv --overwrite", "without --overwrite"),
        ("--shard 1/3 -o other.parquet", "not known to come from this input"),
    ],
)
def test_what_a_shard_refuses(run, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.parquet").write_text("precious")
    status, _, errors = run(*options.split())
    assert (status, message in errors, (tmp_path / "other.parquet").read_text()) == (2, True, "precious")


def test_an_old_output_stays_until_its_replacement_is_whole(run, tmp_path, monkeypatch):
    (output := tmp_path / "out.csv").write_text("precious")
    with monkeypatch.context() as patch:
        patch.setattr("discourse_hf.results.exports.CsvExport.block", lambda *_: (_ for _ in ()).throw(OSError("off")))
        assert (run("-o", output, "--overwrite")[0], output.read_text()) == (2, "precious")
    assert "Tagged 0 articles" in run("-o", output, "--resume")[2]
    assert pd.read_csv(output)["id"].nunique() == 3


def test_a_shard_of_a_replaced_run_adds_nothing_to_the_new_one(run, tmp_path, monkeypatch):
    write, output = parts.Parts.write, tmp_path / "out.csv"

    def after_another_run_began(self, *part):
        (other := replace(self, plan=replace(self.plan, settings={"task": "another"}))).begin()
        write(self, *part)
        assert not other.finished()

    monkeypatch.setattr(parts.Parts, "write", after_another_run_began)
    assert ("another run has begun" in run("-o", output, "--shard", "1/1")[2], output.exists()) == (True, False)


@pytest.mark.slow
def test_relations_from_shards_that_run_at_once(cli, encoder, tmp_path):
    make_classifier(encoder).save_pretrained(tmp_path / "model")
    command = ["relate", many(tmp_path / "in.jsonl", 40), "--model", tmp_path / "model", "--precision", "fp32", "-o"]
    one, output = tmp_path / "one.parquet", tmp_path / "out.parquet"
    cli(*command, one)
    jobs = [
        subprocess.Popen([sys.executable, "-m", "discourse_hf", *command, output, "--shard", shard], env=environment())
        for shard in ("1/2", "2/2")
    ]
    assert ([job.wait() for job in jobs], output.read_bytes()) == ([0, 0], one.read_bytes())


@pytest.fixture
def articles(cli, saved_tagger, tmp_path):
    """A tagger, some articles, and the rows that `tag` gives them."""
    rows = [
        {"id": row["id"], "title": row["headline"], "text": " ".join(row["sentences"]), "outlet": "ab"[number % 2]}
        for number, row in enumerate(make_documents(9))
    ]
    options = ["--model", saved_tagger, "--task", "all", "--keep", "outlet", "-o", tmp_path / "out.parquet"]
    cli("tag", write_lines(tmp_path / "in.jsonl", rows), *options)
    return BatchTagger(saved_tagger, task="all", keep="outlet"), rows, parquet.read_table(tmp_path / "out.parquet")


def assert_same_rows(found, expected):
    frames = (frame.sort_values(["id", "sentence"], ignore_index=True) for frame in (found, expected.to_pandas()))
    pd.testing.assert_frame_equal(*frames, atol=0.02, check_dtype=False, check_like=True)


def test_the_batch_tagger_under_datasets(articles):
    tagger, rows, expected = articles
    dataset = Dataset.from_list(rows)
    mapped = dataset.map(tagger, batched=True, batch_size=2, num_proc=2, remove_columns=dataset.column_names)
    assert_same_rows(mapped.to_pandas(), expected)
    assert (tagger.schema, len(pickle.dumps(tagger)) < 1000) == (expected.schema, True)


def test_the_batch_tagger_on_a_stream_of_arrow_batches(articles):
    tagger, rows, expected = articles
    batches = tagger(iter(pa.Table.from_pylist(rows).to_batches(4)))
    assert_same_rows(pa.Table.from_batches(batches).to_pandas(), expected)
    with pytest.raises(ValueError, match="no ids"):
        tagger({"text": ["A storm."]})
    with pytest.raises(ValueError, match="row 2 of the batch: no text"):
        tagger({"id": [1, 2], "text": ["A storm.", None], "outlet": ["a", "b"]})


@pytest.mark.slow
def test_the_batch_tagger_under_ray(articles, tmp_path, monkeypatch):
    # Ray stays on this machine. Without a cluster's config it would ask the clouds' metadata servers where it runs.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    ray = pytest.importorskip("ray", reason="needs ray[data]")
    tagger, rows, expected = articles
    with ray.init(address="local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1"):
        mapped = ray.data.from_items(rows, override_num_blocks=2).map_batches(tagger, batch_format="pyarrow")
        assert_same_rows(mapped.to_pandas(), expected)


def test_the_batch_tagger_under_spark(articles, monkeypatch):
    sql = pytest.importorskip("pyspark.sql", reason="needs pyspark, and Java")
    from pyspark.sql.pandas.types import from_arrow_schema

    tagger, rows, expected = articles
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    with sql.SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate() as spark:
        mapped = spark.createDataFrame(rows).mapInArrow(tagger, from_arrow_schema(tagger.schema))
        assert_same_rows(mapped.toPandas(), expected)


def test_the_batch_tagger_notices_a_model_that_was_trained_again(tagger, tmp_path):
    Dataset.from_dict({"id": [1], "text": ["The city said."]}).save_to_disk(tmp_path / "articles")
    dataset, batch_tagger, found = Dataset.load_from_disk(tmp_path / "articles"), BatchTagger(tmp_path / "model"), []
    for label in (0, 1, 1):
        tagger.heads[0].bias.data = 50.0 * (torch.arange(3) == label)
        tagger.save_pretrained(tmp_path / "model")
        found.append(dataset.map(batch_tagger, batched=True, remove_columns=dataset.column_names))
    assert [mapped["label"][0] for mapped in found] == [tagger.config.tasks[0]["labels"][n] for n in (0, 1, 1)]
    assert found[1].cache_files == found[2].cache_files
    assert pickle.loads(pickle.dumps(batch_tagger)) == batch_tagger


def test_the_batch_taggers_version_of_a_model_on_the_hub_is_its_commit(monkeypatch):
    pickles = set()
    for commit in ("aaa", "bbb"):
        monkeypatch.setattr(batching, "hf_hub_download", lambda *_, commit=commit, **__: f"snapshots/{commit}/config")
        pickles.add(pickle.dumps(BatchTagger("someone/tagger")))
    assert len(pickles) == 2


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_forked_workers_take_one_thread_after_their_parent_has_used_several(saved_tagger):
    script = f"""
import datasets, multiprocess, torch
from discourse_hf import BatchTagger
multiprocess.set_start_method("fork")
torch.set_num_threads(2)
tagger, batch = BatchTagger({str(saved_tagger)!r}), {{"id": [1, 2], "text": ["The city said. " * 200] * 2}}
tagger(batch), torch.ones(10**6).exp()
def tag(batch):
    return {{"rows": [len(tagger(batch)["id"])], "threads": [torch.get_num_threads()]}}
mapped = datasets.Dataset.from_dict(batch).map(tag, batched=True, num_proc=2)
print(list(mapped["rows"]), list(mapped["threads"]), torch.get_num_threads())
"""
    assert python("-c", script).stdout.strip() == "[200, 200] [1, 1] 2"


def test_a_fork_of_a_process_that_used_the_gpu_tags_on_the_cpu(saved_tagger, monkeypatch, caplog):
    batching._load.cache_clear()
    monkeypatch.setattr(batching, "is_forked", lambda: True)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    monkeypatch.setattr(torch.cuda, "_is_in_bad_fork", lambda: True)
    assert BatchTagger(saved_tagger)({"id": [1], "text": ["A storm."]})["text"] == ["A storm."]
    assert "Tagging on the CPU" in caplog.text
    with pytest.raises(ValueError, match="set_start_method"):
        BatchTagger(saved_tagger, device="cuda")({"id": [1], "text": ["A storm."]})
