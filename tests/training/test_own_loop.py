import pytest
import torch

from discourse_hf import DiscourseTagger, MultitaskArguments, MultitaskTrainer, PairCollator, RelationClassifier
from discourse_hf.training.own_loop import prepare_for_training

from ..tiny import ROLE, make_documents, make_pairs


def new_model(kind, encoder):
    torch.manual_seed(0)
    return kind.from_pretrained(encoder, id2label=dict(enumerate(ROLE["labels"])))


@pytest.mark.parametrize(
    ("kind", "rows"), [(DiscourseTagger, make_documents(12)), (RelationClassifier, make_pairs(40))]
)
def test_the_model_starts_as_it_does_under_the_trainer(encoder, tmp_path, kind, rows):
    own, trained = new_model(kind, encoder), new_model(kind, encoder)
    schedule = prepare_for_training(own, rows)
    still = {"learning_rate": 0, "head_learning_rate": 0, "max_steps": 1, "save_strategy": "no"}
    arguments = MultitaskArguments(output_dir=str(tmp_path), frozen_cache_gb=0, disable_tqdm=True, **still)
    MultitaskTrainer(trained, arguments, train_dataset=rows).train()
    assert schedule.per_device_train_batch_size == arguments.per_device_train_batch_size
    assert own.config.tasks == trained.config.tasks
    assert own.config.tasks[0]["class_weights"]
    torch.testing.assert_close(own.state_dict(), trained.state_dict())
    assert all(own.training_record.learnt_among(rows))


def test_under_peft_the_adapter_holds_all_that_was_prepared_and_trained(encoder, tmp_path):
    peft = pytest.importorskip("peft")
    pairs = make_pairs(40)
    adapted = peft.get_peft_model(new_model(RelationClassifier, encoder), peft.LoraConfig(target_modules=["query"]))
    prepare_for_training(adapted, pairs)
    batch = PairCollator(adapted.tokenizer, adapted.config)(pairs)
    optimiser = torch.optim.AdamW(weight for weight in adapted.parameters() if weight.requires_grad)
    adapted(**batch).loss.backward()
    optimiser.step()
    assert adapted.training_record.is_known
    adapted.save_pretrained(tmp_path)

    again = peft.PeftModel.from_pretrained(new_model(RelationClassifier, encoder), tmp_path, is_trainable=True)
    again.train()(**PairCollator(again.tokenizer, again.config)(make_pairs(8, 1)))
    logits = adapted.eval()(**batch).logits
    torch.testing.assert_close(again.eval()(**batch).logits, logits)
    assert (logits.argmax(1) == batch["labels"][:, 0]).float().mean() > 0.9
