# The "+ALL" model of Dou et al. with the sizes and settings of their appendix D. PDTB 2 needs an LDC licence, and
# this recipe has not been run on it. The paper gives no number of epochs. Its 0.5 for alpha and beta gives way
# to the defaults, under which the encoder learns from the risk.
encoder: FacebookAI/roberta-base
model:
  trainable_layers: all
  readout: first
  vae: tokens
  reanchoring: true
  interactive_attention: true
  vae_dropout: 0.2
  label_smoothing: 0
tasks:
  - {corpus: pdtb2, class_balance: 0}
  - {corpus: pdtb2, name: explicit, transfer: true, class_balance: 0, options: {types: explicit}}
training:
  seed: 0
  per_device_train_batch_size: 8
  learning_rate: 5e-6
  head_learning_rate: 5e-6
  num_train_epochs: 10
  early_stopping_patience: 3
