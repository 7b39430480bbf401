# The five open labelled corpora on a wholly frozen encoder: for searches, and for trying variants cheaply.
encoder: FacebookAI/roberta-base
model:
  trainable_layers: 0
  lstm_size: 128
tasks:
  - {corpus: news_discourse, weight: 0.7}
  - {corpus: webis_editorials, weight: 0.1}
  - {corpus: gum_rst, weight: 0.1}
  - {corpus: gum_temporal, weight: 0.05}
  - {corpus: casie, weight: 0.05}
training:
  seed: 0
  num_train_epochs: 4
  per_device_train_batch_size: 8
  per_device_eval_batch_size: 32
  head_learning_rate: 3e-3
