# The first round of the small and the general tagger's encoder. news_small_again.yaml goes on from it.
#     discourse-hf distil benchmarks/recipes/news_small.yaml --distil.data_dir YOUR_ARTICLES
encoder: sentence-transformers/all-MiniLM-L6-v2
eight_bit: true
model:
  trainable_layers: 5
  token_dropout: 0.5
  window_tokens: 256
  lstm_size: 128
  dropout: 0.1
  augmentations: [learned_position, lead]
  middle_layer: 0
  standardise: false
tasks:
  - {corpus: news_discourse, class_balance: 0.4, without_headline: 0.1, openings: 0.2}
  - {corpus: news_discourse_speech, weight: 0.05}
  - {corpus: webis_editorials, weight: 0.1, lengths: cut}
distil:
  teachers: [runs/news_teacher/delta]
  fast: true
  sample: 2400
  weight: 3
  without_headline: 0.1
  openings: 0.15
  # What the bundled weights learnt from. With other text, name its sources here instead.
  sources:
    AllSides articles: Baly, Da San Martino, Glass and Nakov, EMNLP 2020. No terms are stated for the publishers' texts.
    Reuters-21578, Distribution 1.0: Lewis 1997; Reuters Ltd. and Carnegie Group. For research purposes only.
    BBC news: Greene and Cunningham, ICML 2006. Treated as for research only.
    Wikinews: Wikinews contributors, collected by van Atteveldt. CC BY 2.5.
    BASIL: Fan et al., EMNLP 2019. No terms are stated.
    NTREX-128 and WMT21: Federmann, Kocmi and Xin 2022, CC BY-SA 4.0; Akhbardeh et al. 2021, no terms stated.
training:
  seed: 0
  per_device_train_batch_size: 4
  learning_rate: 2e-4
  head_learning_rate: 1e-3
  warmup_steps: 0.05
  num_train_epochs: 4
  distil_class_balance: 0.25
  calibrate: true
