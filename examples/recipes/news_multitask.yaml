# The defaults for a large corpus: sentences are encoded together in windows, with three auxiliary corpora.
encoder: FacebookAI/roberta-base
tasks:
  - {corpus: news_discourse, weight: 0.76, class_balance: 0.3}
  - {corpus: webis_editorials, weight: 0.12}
  - {corpus: gum_rst, weight: 0.08}
  - {corpus: gum_temporal, weight: 0.04}
training:
  seed: 0
