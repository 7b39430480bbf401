# A demonstration only: 24 model-labelled pairs.
encoder: FacebookAI/roberta-base
model: {readout: mask, vae: readout, reanchoring: true, connective_weight: 0.5}
tasks:
  - {corpus: pair_table, name: relation, data_dir: ../data/demo_pairs.csv}
training:
  num_train_epochs: 8
  per_device_train_batch_size: 4
  save_strategy: best
  save_total_limit: 1
