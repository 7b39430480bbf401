# What relation_options.py varies. One layer trains, so that a run takes about a minute.
encoder: FacebookAI/roberta-base
model:
  trainable_layers: 1
  readout: mask
tasks:
  - {corpus: gdtb, class_balance: 0}
  - {corpus: discogem, weight: 0, class_balance: 0}
  - {corpus: gdtb, name: explicit, weight: 0, class_balance: 0, options: {types: explicit}}
training:
  per_device_train_batch_size: 32
  per_device_eval_batch_size: 64
  learning_rate: 2e-4
  head_learning_rate: 1e-3
  num_train_epochs: 3
