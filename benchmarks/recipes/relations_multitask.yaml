# Four relation heads, trained together. relations_bundled.yaml goes on from this run.
encoder: FacebookAI/roberta-base
model:
  trainable_layers: 4
  readout: mask
  connective_weight: 0.3
  hierarchy_weight: 0.3
low_rank: {rank: 32, alpha: 64}
tasks:
  - {corpus: gdtb, class_balance: 0.5}
  - {corpus: gum_neighbours, weight: 1.4, class_balance: 0.3}
  - {corpus: gdtb, name: explicit, weight: 0.7, class_balance: 0, options: {types: explicit, keep_connective: true}}
  - {corpus: discogem, weight: 0.4, class_balance: 0.5}
training:
  seed: 0
  per_device_train_batch_size: 32
  per_device_eval_batch_size: 64
  learning_rate: 7e-4
  head_learning_rate: 1e-3
  num_train_epochs: 3
  metric_for_best_model: mean_f1
  calibrate: true
