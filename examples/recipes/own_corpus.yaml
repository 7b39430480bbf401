# A new head on the bundled tagger, from a table of your own. The sample table here is model-labelled, and far too small.
start_from: bundled
tasks:
  - corpus: table
    name: my_roles
    data_dir: ../data/demo.jsonl
    options: {label_column: labels, task_type: multiclass}
training:
  num_train_epochs: 8
  per_device_train_batch_size: 1
  save_strategy: best
  save_total_limit: 1
