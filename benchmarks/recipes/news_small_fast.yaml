# The small tagger: four layers of the encoder that news_small_again.yaml has trained, in shorter windows.
# benchmarks/on_small_encoder.py writes that encoder to this folder, and runs this. The package ships eight_bit/.
encoder: runs/small_encoder
eight_bit: true
model:
  kept_layers: 4
  trainable_layers: 3
  token_dropout: 0.5
  window_tokens: 128
  lstm_size: 128
  dropout: 0.1
  augmentations: [learned_position, lead]
  middle_layer: 0
  standardise: false
tasks:
  - {corpus: news_discourse, class_balance: 0.3, without_headline: 0.15, openings: 1, lead: main_event}
  - {corpus: news_discourse_speech, weight: 0.08, without_headline: 0.15}
  - {corpus: webis_editorials, weight: 0.05}
distil:
  teachers: [runs/news_large_multitask/delta]
  fast: true
  sample: 6000
  weight: 5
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
    NTREX-128 and WMT21, through its encoder only: Federmann, Kocmi and Xin 2022, CC BY-SA 4.0; Akhbardeh et al. 2021, no terms stated.
training:
  seed: 0
  per_device_train_batch_size: 8
  learning_rate: 2e-4
  head_learning_rate: 1e-3
  warmup_steps: 0.05
  num_train_epochs: 6
  distil_class_balance: 0.1
  calibrate: true
