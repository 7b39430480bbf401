# A round of self-training: news_bundled.yaml goes on, and learns from an ensemble that it is part of.
#     discourse-hf distil examples/recipes/news_self_trained.yaml --distil.data_dir YOUR_ARTICLES
start_from: runs/news_bundled/delta
low_rank: {rank: 32, alpha: 64}
model:
  token_dropout: 0.7
tasks:
  - {corpus: news_discourse, class_balance: 0.4, without_headline: 0.1, openings: 0.1}
  - {corpus: news_discourse_speech, weight: 0.05}
  - {corpus: webis_editorials, weight: 0.1}
distil:
  teachers: [runs/news_bundled/delta, runs/news_teacher_learned/delta]
  skip: 2400
  sample: 2400
  without_headline: 0.05
  openings: 0.05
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
  learning_rate: 5e-4
  head_learning_rate: 4e-4
  warmup_steps: 0.05
  num_train_epochs: 1
  distil_class_balance: 0.2
  calibrate: true
