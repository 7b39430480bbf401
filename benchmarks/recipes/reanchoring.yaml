# The "+ALL" row of Dou et al. on an encoder that is small enough for all of its layers to train on a CPU.
encoder: sentence-transformers/all-MiniLM-L6-v2
model:
  trainable_layers: 6
  readout: first
  vae: tokens
  reanchoring: true
  interactive_attention: true
  latent_size: 96
  lstm_size: 64
  filters: 32
tasks:
  - {corpus: gdtb, class_balance: 0}
  - {corpus: gdtb, name: explicit, transfer: true, class_balance: 0, options: {types: explicit}}
training:
  per_device_train_batch_size: 32
  per_device_eval_batch_size: 64
  learning_rate: 2e-4
  head_learning_rate: 1e-3
  num_train_epochs: 3
  transfer_epochs: 0.5
  logging_steps: 35
  disable_tqdm: true
