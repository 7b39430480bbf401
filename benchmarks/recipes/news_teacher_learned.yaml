# A teacher of news_small_again.yaml, with learned token weights.
encoder: FacebookAI/roberta-base
low_rank: {rank: 32, alpha: 64}
model:
  pooling: learned
tasks:
  - {corpus: news_discourse, weight: 0.8, class_balance: 0.4, without_headline: 0.15, openings: 0.3}
  - {corpus: news_discourse_speech, weight: 0.07}
  - {corpus: webis_editorials, weight: 0.13}
training:
  seed: 1
  learning_rate: 7e-4
  num_train_epochs: 3
  calibrate: true
