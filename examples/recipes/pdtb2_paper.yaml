# The "+ALL" model of Dou et al. with the sizes and settings of their appendix D. PDTB 2 needs an LDC licence, and
# this recipe has not been run on it. The paper gives no number of epochs.
encoder: FacebookAI/roberta-base
model:
  trainable_layers: all
  vae: tokens
  reanchoring: true
  interactive_attention: true
  label_smoothing: 0
tasks:
  - corpus: pdtb2
  - {corpus: pdtb2, name: explicit, transfer: true, options: {types: explicit}}
training:
  seed: 0
  per_device_train_batch_size: 8
  learning_rate: 5e-6
  head_learning_rate: 5e-6
  num_train_epochs: 10
  early_stopping_patience: 3
