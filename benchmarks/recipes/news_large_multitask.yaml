# The bundled news taggers' three heads on roberta-large, half of whose layers train.
# Their teacher ran with --per_device_train_batch_size 4 --eval_strategy no.
encoder: FacebookAI/roberta-large
low_rank: {rank: 32, alpha: 64}
model:
  trainable_layers: 12
  token_dropout: 0.7
tasks:
  - {corpus: news_discourse, weight: 0.8, class_balance: 0.4}
  - {corpus: news_discourse_speech, weight: 0.07}
  - {corpus: webis_editorials, weight: 0.13}
training:
  seed: 0
  learning_rate: 4e-4
  num_train_epochs: 3
  calibrate: true
