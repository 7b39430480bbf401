# The "+ALL" row of Dou et al. on GDTB, with the lower layers frozen. docs/relations.md derives the other rows from it.
encoder: FacebookAI/roberta-base
model:
  trainable_layers: 4
  vae: tokens
  reanchoring: true
  interactive_attention: true
tasks:
  - corpus: gdtb
  - {corpus: gdtb, name: explicit, transfer: true, options: {types: explicit}}
training:
  seed: 0
  per_device_train_batch_size: 16
  per_device_eval_batch_size: 64
  learning_rate: 4e-5
  num_train_epochs: 5
