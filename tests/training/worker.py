"""What each of several launched processes runs. Launching is slow, so one launch covers several cases."""

import os
import signal
import sys
from pathlib import Path

import torch
from transformers import TrainerCallback

from ..tiny import make_tagger
from .helpers import make_trainer, unlabelled_documents

SAME_BATCHES = {"optim": "sgd", "weight_decay": 0.1, "eval_strategy": "no", "save_strategy": "no"}
WITH_UDA = {"unlabelled": unlabelled_documents(), "uda_confidence": 0, "tsa": "log", "max_steps": 6, **SAME_BATCHES}
WITH_SAVES = {
    "num_train_epochs": 3,
    "eval_strategy": "no",
    "save_strategy": "steps",
    "save_steps": 4,
    "save_total_limit": None,
}


class StopAt(TrainerCallback):
    def on_step_end(self, args, state, control, **_):
        control.should_training_stop |= state.global_step == 8


def weights_after(trainer, resume=None):
    trainer.train(resume)
    return trainer.model.state_dict()


def several(encoder, folder, use_cpu):
    def trainer(name, **arguments):
        return make_trainer(encoder, folder / name, use_cpu=use_cpu, **arguments)

    results = {}
    for steps in (1, 2):
        options = {"gradient_accumulation_steps": steps, "gradient_checkpointing": steps == 2, **SAME_BATCHES}
        results[steps] = weights_after(trainer(f"same{steps}", model=make_tagger(encoder, dropout=0), **options))
    results["uda"] = weights_after(trainer("uda", model=make_tagger(encoder, dropout=0), **WITH_UDA))
    results["scores"] = trainer("scores", per_device_eval_batch_size=2).score()
    results["unbroken"] = weights_after(trainer("unbroken", **WITH_SAVES))
    results["broken"] = {
        k: v.clone() for k, v in weights_after(trainer("resumed", callbacks=[StopAt()], **WITH_SAVES)).items()
    }
    results["resumed"] = weights_after(last := trainer("resumed", **WITH_SAVES), resume=True)
    results["processes"] = last.args.world_size
    torch.save(results, folder / f"rank{last.args.process_index}.pt")


def killed_while_saving(encoder, folder):
    save = torch.save

    def dying_save(value, path, **options):
        if str(path).endswith("checkpoint-20/scheduler.pt"):
            os.kill(os.getpid(), signal.SIGKILL)
        save(value, path, **options)

    torch.save = dying_save
    make_trainer(encoder, folder, **{**WITH_SAVES, "save_total_limit": 1}).train()


if __name__ == "__main__":
    case, encoder, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    if case == "kill":
        killed_while_saving(encoder, folder)
    else:
        several(encoder, folder, use_cpu=case == "cpu")
