"""This module prepares a model for a user's own training loop, in the way that a recipe would prepare it."""

import torch
from torch import nn

from ..models.errors import UserError
from ..models.precision import number_format
from .batches import Datasets, TaskBatches, by_task
from .defaults import Schedule
from .first_fit import fit_new_heads
from .kinds import kind_of_model
from .low_rank import adopt_new_layers, is_wrapped, unwrapped
from .model_setup import apply_plan_to_heads, record_data
from .plan import Choices, TaskFacts, has_own_loss, make_plan
from .scorer import set_temperature
from .starts import Start


def prepare_for_training(model: nn.Module, train_dataset: Datasets) -> Schedule:
    """Prepare a model for your own training loop, and return the batch size, epochs and learning rates to use.

    ```python
    model = DiscourseTagger.from_pretrained("sentence-transformers/all-MiniLM-L6-v2", id2label={0: "fact", 1: "view"})
    schedule = prepare_for_training(model, documents)
    ```

    This does what `MultitaskTrainer` does before its first step. It measures the standardiser, balances the classes,
    starts each new head from a regression, and records the training texts. `train_dataset` is as for the trainer.

    Call it before you build the optimiser. If the model is wrapped by peft, its untrained layers become trainable and
    are saved with the adapter.
    """
    bare = unwrapped(model)
    kind, train = kind_of_model(bare.config.model_type), by_task(train_dataset, bare.config)
    if not train:
        raise UserError("there is nothing to prepare for. Pass the training rows, or {task name: rows}.")
    if is_wrapped(model):
        adopt_new_layers(model)
    batches = TaskBatches(bare, train)
    heads = [bare.config.task(name) for name in train]
    facts = [
        TaskFacts(
            name=head["name"],
            is_multilabel=head["type"] == "multilabel",
            train=batches.sizes[head["name"]],
            has_own_loss=has_own_loss(head),
        )
        for head in heads
    ]
    choices = Choices(start=Start(name="", is_trained=True))
    plan = make_plan(kind, choices, facts, on_gpu=bare.device.type != "cpu")
    apply_plan_to_heads(bare, plan.for_adapter() if is_wrapped(model) else plan, train)
    # A temperature fits only the weights that it was found for, but an adapter could not store its removal.
    if not is_wrapped(model):
        for head in bare.config.tasks:
            set_temperature(head, None)
    dtype = number_format("auto", bare.device) if bare.dtype == torch.float32 else bare.dtype
    fit_new_heads(bare, batches, plan.train_sizes, dtype)
    bare.new_heads, bare.is_new = bare.new_heads - set(train), False
    record_data(bare, kind, train, {})
    model.train()
    return plan.schedule
