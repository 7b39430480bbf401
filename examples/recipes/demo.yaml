# A demonstration only: twelve short model-labelled articles, two tasks.
encoder: FacebookAI/roberta-base
tasks:
  - {corpus: table, name: role, data_dir: ../data/demo.jsonl, weight: 0.75}
  - {corpus: table, name: speech, data_dir: ../data/demo.jsonl, weight: 0.25, lengths: keep, options: {label_column: speech}}
training:
  num_train_epochs: 8
  per_device_train_batch_size: 1
  head_learning_rate: 2e-3
  save_strategy: best
  save_total_limit: 1
