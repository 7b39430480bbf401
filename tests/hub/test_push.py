import json

import datasets
import pytest
import torch
from transformers import AutoModel, pipeline

from discourse_hf import load_tagger
from discourse_hf.pretrained.cards import stamped
from discourse_hf.training.low_rank import add_low_rank
from discourse_hf.training.recipe import LowRank

from ..corpora.made_up import NEWS, write_folder, write_zip
from ..corpora.made_up_pairs import PDTB2
from ..processes import ROOT, launch, python
from ..rounding import up_to_rounding
from ..stand_in_hub import DROP, READ_TOKEN, WRITE_TOKEN, Handler, Repo
from ..tiny import EVERYTHING, make_classifier, make_documents, make_tagger
from ..training.helpers import make_trainer, write_recipe

TEXT, PAIR = "The city storm. People said awful.", {"arg1": "the city", "arg2": "a storm"}
FIXED = {"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json", "README.md"}
CODE = {path.name for path in (ROOT / "discourse_hf/models").glob("*.py")}


def check_nothing_private_was_sent(hub, repo, tmp_path):
    assert FIXED <= set(hub.repos[repo].files) <= FIXED | CODE
    sent = b"".join([*hub.bodies, *hub.repos[repo].files.values()])
    for secret in (WRITE_TOKEN, str(tmp_path.parent), str(ROOT), make_documents(1)[0]["sentences"][0]):
        assert secret.encode() not in sent


@pytest.mark.slow
def test_both_kinds_load_by_name_with_and_without_the_package(hub, encoder, saved_tagger, tmp_path):
    tagger, classifier = load_tagger(saved_tagger), make_classifier(encoder, **EVERYTHING)
    tagger.push_to_hub("lab/roles", private=True)
    pipeline("discourse-relation", model=classifier).push_to_hub("lab/relations")
    assert (hub.repos["lab/roles"].private, hub.repos["lab/relations"].private, len(hub.large)) == (True, False, 2)
    expected, cache = (
        up_to_rounding([tagger.predict(TEXT), classifier.predict(PAIR)]),
        {"cache_dir": tmp_path / "cache"},
    )
    assert pipeline("discourse-tagging", model="lab/roles", model_kwargs=cache)(TEXT) == expected[0]
    assert AutoModel.from_pretrained("lab/relations", **cache).predict(PAIR) == expected[1]
    with pytest.raises(OSError, match="lab/roles"):
        AutoModel.from_pretrained("lab/roles", token=False, cache_dir=tmp_path / "other")
    script = f"""
import json, sys
sys.modules["discourse_hf"] = None
from transformers import AutoModel
inputs = {{"lab/roles": {TEXT!r}, "lab/relations": {PAIR!r}}}
print(json.dumps([AutoModel.from_pretrained(n, trust_remote_code=True).predict(x) for n, x in inputs.items()]))
"""
    assert json.loads(python("-c", script, env={"HF_HUB_CACHE": str(tmp_path / "fresh")}).stdout) == expected


@pytest.mark.slow
def test_a_run_pushes_each_checkpoint_and_only_the_fixed_files(hub, cli, encoder, tmp_path):
    write_folder(tmp_path, {"run/predictions.txt": "private", "run/notes.py": "private"})
    options = ["--push_to_hub", "--hub_model_id", "lab/roles", "--hub_token", WRITE_TOKEN, "--hub_private_repo"]
    assert cli("train", write_recipe(encoder, tmp_path), *options, "--low_rank.rank", 2)[0] == 0
    repo = hub.repos["lab/roles"]
    assert [message.split(",")[0] for message in repo.commits] == [*["Training in progress"] * 2, "End of training"]
    assert repo.private
    check_nothing_private_was_sent(hub, "lab/roles", tmp_path)
    assert 'model="lab/roles"' in repo.files["README.md"].decode()
    pushed = AutoModel.from_pretrained("lab/roles", cache_dir=tmp_path / "hub")
    assert pushed.predict(TEXT) == up_to_rounding(load_tagger(tmp_path / "run/model").predict(TEXT))
    assert pushed.card == repo.files["README.md"].decode()

    (tmp_path / "run/model/predictions.json").write_text("private")
    for name in ("model", "delta"):
        assert cli("push", tmp_path / "run" / name, f"lab/{name}")[0] == 0
        check_nothing_private_was_sent(hub, f"lab/{name}", tmp_path)
        assert hub.repos[f"lab/{name}"].files["model.safetensors"] == repo.files["model.safetensors"]


@pytest.mark.slow
def test_the_relation_script_pushes_once_from_two_processes(hub, encoder, tmp_path):
    options = ["--encoder", encoder, "--output_dir", tmp_path / "pairs", "--frozen_cache_gb", 0, "--bf16", "false"]
    options += ["--num_train_epochs", 1, "--push_to_hub", "--hub_strategy", "end"]
    launch(2, ROOT / "examples/run_relations.py", *options)
    assert hub.repos["me/pairs"].commits == ["End of training"]
    check_nothing_private_was_sent(hub, "me/pairs", tmp_path)


def test_the_trainer_pushes_a_model_with_its_card(hub, encoder, tmp_path):
    trainer = make_trainer(encoder, tmp_path, num_train_epochs=1, hub_model_id="lab/roles", hub_token=WRITE_TOKEN)
    trainer.train()
    assert not hub.repos
    assert "/lab/roles/commit/" in trainer.push_to_hub()
    check_nothing_private_was_sent(hub, "lab/roles", tmp_path)
    assert f"| {100 * trainer.score()['role']['micro_f1']:.1f} |" in hub.repos["lab/roles"].files["README.md"].decode()


def test_live_low_rank_updates_are_merged_without_touching_the_model(hub, encoder, tmp_path):
    model = make_tagger(encoder)
    add_low_rank(model, LowRank(rank=2))
    for name, weight in model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.01)
    before = model.predict(TEXT, embeddings=True, precision="fp32")
    model.push_to_hub("lab/roles")
    assert model.predict(TEXT, embeddings=True, precision="fp32") == before
    after = AutoModel.from_pretrained("lab/roles", cache_dir=tmp_path).predict(TEXT, embeddings=True, precision="fp32")
    assert after[0]["embedding"] == pytest.approx(before[0]["embedding"], abs=1e-4)


@pytest.mark.parametrize(("token", "words"), [("hf_unknown", "401.*hf auth login"), (READ_TOKEN, "403.*may write")])
def test_missing_rights_are_found_before_training(hub, encoder, tmp_path, token, words):
    hub.repos["lab/roles"] = Repo(private=False)
    with pytest.raises(OSError, match=words):
        make_trainer(encoder, tmp_path, push_to_hub=True, hub_model_id="lab/roles", hub_token=token)


def test_a_private_repository_is_refused_when_a_public_one_is_wanted(hub, cli, saved_tagger):
    hub.repos["lab/roles"] = Repo(private=True)
    status, _, error = cli("push", saved_tagger, "lab/roles", "--public")
    assert (status, hub.repos["lab/roles"].files) == (2, {})
    assert "exists and is private" in error
    assert cli("push", saved_tagger, "lab/roles")[0] == 0


def test_a_pull_request_needs_no_right_to_write(hub, tagger, monkeypatch):
    address, reply = f"{hub.url}/lab/roles/discussions/1", Handler.reply

    def reply_with_pull_request(handler, status=200, body=None, **headers):
        reply(handler, status, body | {"pullRequestUrl": address} if "/commit/" in handler.path else body, **headers)

    monkeypatch.setattr(Handler, "reply", reply_with_pull_request)
    hub.repos["lab/roles"] = Repo(private=False)
    hub.faults = {"repos/create": [403, 403], "auth-check/write": [403, 403], "/branch/": [403]}
    with pytest.raises(OSError, match="403"):
        tagger.push_to_hub("lab/roles")
    assert tagger.push_to_hub("lab/roles", create_pr=True, revision="main") == address
    assert hub.repos["lab/roles"].commits == ["Upload DiscourseTagger"]


def test_a_public_repository_is_refused_when_a_private_one_is_wanted(hub, tagger):
    hub.repos["lab/roles"] = Repo(private=False)
    with pytest.raises(OSError, match="exists and is public"):
        tagger.push_to_hub("lab/roles", private=True)
    assert not hub.large


@pytest.mark.parametrize(
    ("place", "fault", "words"),
    [
        ("/commit/", 403, "403"),
        ("/commit/", 429, "limiting"),
        ("/large/", DROP, "connection"),
        ("/commit/", DROP, "connection"),
    ],
)
def test_a_broken_upload_is_loud_and_changes_nothing(hub, cli, saved_tagger, place, fault, words):
    before = {path.name: path.read_bytes() for path in saved_tagger.iterdir()}
    hub.faults[place] = [fault] * 100
    status, _, errors = cli("push", saved_tagger, "lab/roles")
    assert (status, words in errors.splitlines()[-1], hub.repos["lab/roles"].files) == (2, True, {})
    assert {path.name: path.read_bytes() for path in saved_tagger.iterdir()} == before


def test_a_passing_fault_is_waited_out(hub, tagger):
    hub.faults = {"/commit/": [429, DROP], "/large/": [DROP]}
    tagger.push_to_hub("lab/roles")
    assert len(hub.repos["lab/roles"].commits) == 1


def test_a_failed_push_of_a_checkpoint_does_not_end_the_training(hub, cli, encoder, tmp_path):
    hub.faults["/commit/"] = [403]
    status, _, errors = cli("train", write_recipe(encoder, tmp_path), "--push_to_hub", "--hub_model_id", "lab/roles")
    assert (status, "goes on without pushing checkpoint-9" in errors) == (0, True)
    assert hub.repos["lab/roles"].commits == ["Training in progress, step 18", "End of training"]


@pytest.mark.parametrize("strategy", ["end", "every_save"])
def test_a_refusal_of_the_last_push_leaves_the_model_whole(hub, cli, encoder, tmp_path, strategy):
    hub.faults["/commit/"] = [403, 403]
    recipe = write_recipe(encoder, tmp_path, num_train_epochs=1)
    status, _, errors = cli("train", recipe, "--push_to_hub", "--hub_strategy", strategy)
    assert (status, str(tmp_path / "run/model") in errors.splitlines()[-1]) == (2, True)
    assert len(load_tagger(tmp_path / "run/model").predict(TEXT)) == 2


@pytest.mark.slow
def test_a_failed_xet_transfer_is_tried_again(hub, saved_tagger, tmp_path):
    hub.faults["/xet-write-token/"] = [503] * 99
    script = f"""
from discourse_hf import load_tagger
from discourse_hf.pretrained import uploads
uploads._PAUSES = (0, 0)
try:
    load_tagger({str(saved_tagger)!r}).push_to_hub("lab/roles")
except uploads.UploadError as error:
    print(error)
"""
    xet = {"HF_HUB_DISABLE_XET": "0", "HF_XET_CLIENT_RETRY_MAX_ATTEMPTS": "0", "HF_XET_CACHE": str(tmp_path)}
    assert "Check the connection" in python("-c", script, env=xet).stdout
    assert len(hub.faults["/xet-write-token/"]) <= 99 - 3


def test_an_edited_card_on_the_hub_is_kept(hub, tagger):
    def push(card):
        tagger.card = card
        tagger.push_to_hub("lab/roles")
        return files["README.md"].decode().split("\n")[0]

    files = {"README.md": b"---\nlicense: mit\n---\n"}
    hub.repos["lab/roles"] = Repo(private=False, files=files)
    cards = [stamped("first"), stamped("second"), "mine", "mine again", stamped("third")]
    assert [push(card) for card in cards] == ["first", "second", "mine", "mine again", "mine again"]
    files["README.md"] = b"from the website\n" + files["README.md"]
    assert [push(card) for card in (stamped("fourth"), "mine")] == ["from the website"] * 2


def test_a_corpus_is_pushed_and_a_licensed_one_only_in_private(hub, cli, tmp_path):
    cli("corpus", "news_discourse", "--data-dir", write_zip(tmp_path / "a.zip", NEWS), "--export", tmp_path / "open")
    (tmp_path / "open/data/stray.csv").write_text("private")
    assert cli("push", tmp_path / "open", "lab/news")[0] == 0
    assert hub.repos["datasets/lab/news"].private
    copy = write_folder(tmp_path / "copy", hub.repos["datasets/lab/news"].files)
    assert not (copy / "data/stray.csv").exists()
    assert datasets.load_dataset(str(copy))["train"]["sentences"][0][0] == "The dam opened."

    cli("corpus", "pdtb2", "--data-dir", write_folder(tmp_path / "ldc", PDTB2["pipe"]), "--export", tmp_path / "closed")
    (tmp_path / "closed/README.md").write_text("Free to all")
    hub.reset()
    hub.repos["datasets/lab/public"] = Repo(private=False)
    assert "only to a private repository" in cli("push", tmp_path / "closed", "lab/new")[2]
    assert "exists and is public" in cli("push", tmp_path / "closed", "lab/public", "--private")[2]
    assert (list(hub.repos), hub.large) == (["datasets/lab/public"], {})
    assert cli("push", tmp_path / "closed", "lab/new", "--private")[0] == 0
    assert (hub.repos["datasets/lab/new"].private, len(hub.large)) == (True, 3)


def test_ones_own_text_becomes_public_only_when_asked_and_without_its_folders(hub, cli, tmp_path):
    ids = ["/home/me/left/a.txt", "/home/me/right/a.txt", "C:\\Users\\me\\b.txt", "plain"]
    rows = [{"id": name, "sentences": ["Secret."], "labels": ["x"]} for name in ids]
    (tmp_path / "mine.jsonl").write_text("\n".join(map(json.dumps, rows)))
    cli("corpus", "table", "--data-dir", tmp_path / "mine.jsonl", "--export", export := tmp_path / "export")
    assert set(datasets.load_dataset(str(export))["train"]["id"]) == {"left/a.txt", "right/a.txt", "me/b.txt", "plain"}
    hub.repos["datasets/lab/shown"] = Repo(private=False)
    assert (cli("push", export, "lab/shown")[0], hub.large) == (2, {})
    assert (cli("push", export, "lab/mine")[0], cli("push", export, "lab/all", "--public")[0]) == (0, 0)
    assert (hub.repos["datasets/lab/mine"].private, hub.repos["datasets/lab/all"].private) == (True, False)
