# The bundled parser. The run's delta/ folder is what the package ships.
encoder: FacebookAI/roberta-base
model:
  kept_layers: 9
  trainable_layers: 4
low_rank: {rank: 32, alpha: 64}
tasks:
  - {corpus: gdtb_parses}
training:
  seed: 0
  per_device_train_batch_size: 4
  learning_rate: 7e-4
  head_learning_rate: 1.5e-3
  num_train_epochs: 4
  eval_strategy: "no"
