# A single task on a large encoder.
encoder: FacebookAI/roberta-large
low_rank: {rank: 32, alpha: 64}
model:
  trainable_layers: 8
  token_dropout: 0.7
tasks:
  - {corpus: news_discourse, class_balance: 0.4}
training:
  seed: 0
  learning_rate: 4e-4
  num_train_epochs: 3
  calibrate: true
