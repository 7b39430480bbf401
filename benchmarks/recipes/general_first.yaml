# The first stage of the bundled general tagger. It sees neither CSAbstruct nor DISAPERE, so it can be tried on them as
# on new schemes. benchmarks/on_small_encoder.py writes news_small_again's encoder to this folder, and runs both stages.
encoder: runs/small_encoder
model: {context: window, window_tokens: 256, trainable_layers: 4, lstm_size: 80, dropout: 0.2}
tasks:
  - {corpus: news_discourse, class_balance: 0.4, without_headline: 0.15}
  - {corpus: biorc800, class_balance: 0}
  - {corpus: nicta_piboso, weight: 1.4, class_balance: 0.4}
  - {corpus: legal_roles, weight: 0.06, class_balance: 0.4, options: {fold: 0}}
  - {corpus: webis_editorials, weight: 0.3, class_balance: 0}
  - {corpus: polnear, weight: 0.2}
  - {corpus: news_discourse_speech, weight: 0.15}
training:
  seed: 0
  num_train_epochs: 1
  learning_rate: 2e-4
  warmup_steps: 0.05
  eval_strategy: "no"
  save_strategy: steps
  save_steps: 200
