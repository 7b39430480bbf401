import pytest

from discourse_hf import MultitaskTrainer
from discourse_hf.training.arguments import MultitaskArguments

from .made_up import make_parser, make_texts


@pytest.fixture(scope="session")
def trainer(encoder, tmp_path_factory):
    """A trainer whose tiny parser has learnt the made-up texts."""
    arguments = MultitaskArguments(
        output_dir=str(tmp_path_factory.mktemp("parser_run")),
        num_train_epochs=6,
        per_device_train_batch_size=4,
        learning_rate=3e-3,
        head_learning_rate=1e-2,
        bf16=False,
        frozen_cache_gb=0,
        save_strategy="no",
        eval_strategy="no",
    )
    trainer = MultitaskTrainer(
        make_parser(encoder), arguments, train_dataset=make_texts(60), eval_dataset=make_texts(12, seed=1)
    )
    trainer.train()
    return trainer


@pytest.fixture(scope="session")
def saved_parser(trainer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parser")
    trainer.model.config.language = "en"
    trainer.model.save_pretrained(folder)
    return folder
