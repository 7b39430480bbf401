# The "+ALL" row of Dou et al. on GDTB, cut down for a CPU: one layer trains, and the VAE is a quarter of the paper's
# size. docs/guides/reproduce-the-reanchoring-paper.md derives the other rows from it.
encoder: FacebookAI/roberta-base
model:
  trainable_layers: 1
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
  seed: 0
  per_device_train_batch_size: 32
  per_device_eval_batch_size: 64
  learning_rate: 2e-4
  head_learning_rate: 1e-3
  num_train_epochs: 3
  transfer_epochs: 0.5
