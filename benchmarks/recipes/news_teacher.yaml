# A teacher of news_small.yaml: all twelve layers, on whole articles.
encoder: FacebookAI/roberta-base
low_rank: {rank: 32, alpha: 64}
tasks:
  - {corpus: news_discourse, weight: 0.76, class_balance: 0.4}
  - {corpus: news_discourse_speech, weight: 0.1}
  - {corpus: webis_editorials, weight: 0.14, lengths: cut}
training:
  seed: 0
  learning_rate: 7e-4
  calibrate: true
