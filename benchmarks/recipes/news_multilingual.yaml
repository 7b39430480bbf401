# The multilingual tagger, which learns from English alone. The run's delta/ folder is what the package ships.
#     discourse-hf distil benchmarks/recipes/news_multilingual.yaml --distil.data_dir YOUR_ARTICLES
encoder: FacebookAI/xlm-roberta-base
low_rank: {rank: 32, alpha: 64}
model:
  language: any
  kept_layers: 10
  trainable_layers: 4
  token_dropout: 0.7
  window_tokens: 256
tasks:
  - {corpus: news_discourse, weight: 0.87, class_balance: 0.3, without_headline: 0.15, openings: 1, lead: main_event}
  - {corpus: news_discourse_speech, weight: 0.08, without_headline: 0.15}
  - {corpus: webis_editorials, weight: 0.05}
distil:
  teachers: [runs/news_large_multitask/delta]
  fast: true
  sample: 6000
  weight: 2.2
  without_headline: 0.15
  openings: 0.3
  lead: main_event
  # What the bundled weights learnt from. With other text, name its sources here instead.
  sources:
    AllSides articles: Baly, Da San Martino, Glass and Nakov, EMNLP 2020. No terms are stated for the publishers' texts.
    Reuters-21578, Distribution 1.0: Lewis 1997; Reuters Ltd. and Carnegie Group. For research purposes only.
    BBC news: Greene and Cunningham, ICML 2006. Treated as for research only.
    Wikinews: Wikinews contributors, collected by van Atteveldt. CC BY 2.5.
    BASIL: Fan et al., EMNLP 2019. No terms are stated.
training:
  seed: 0
  per_device_train_batch_size: 4
  learning_rate: 1e-3
  head_learning_rate: 7e-4
  warmup_steps: 0.05
  num_train_epochs: 3
  distil_class_balance: 0.1
  calibrate: true
  eval_strategy: "no"
