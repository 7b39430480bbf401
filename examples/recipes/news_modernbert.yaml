# ModernBERT with the whole article in one window.
encoder: answerdotai/ModernBERT-base
low_rank: {rank: 32, alpha: 64}
model:
  trainable_layers: 5
  token_dropout: 0.7
  window_tokens: 4096
tasks:
  - {corpus: news_discourse, class_balance: 0.4}
training:
  seed: 0
  learning_rate: 7e-4
  num_train_epochs: 3
  calibrate: true
