# A classifier of implicit relations alone.
encoder: FacebookAI/roberta-base
model:
  trainable_layers: 4
  readout: mask
  connective_weight: 0.3
  hierarchy_weight: 0.3
low_rank: {rank: 32, alpha: 64}
tasks:
  - {corpus: gdtb, class_balance: 0.5}
training:
  seed: 2  # the best of 0, 1 and 2 on validation
  per_device_train_batch_size: 32
  per_device_eval_batch_size: 64
  learning_rate: 7e-4
  head_learning_rate: 1e-3
  num_train_epochs: 3
