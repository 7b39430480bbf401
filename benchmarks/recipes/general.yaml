# The bundled general tagger: general_first.yaml goes on, with every corpus. The run's eight_bit/ is what is shipped.
# A weight is a number of documents, as a share of the first task's, so the corpora of short ones have large weights.
start_from: runs/general_first/model
eight_bit: true
tasks:
  - {corpus: news_discourse, class_balance: 0.4, without_headline: 0.15, openings: 0.15}
  - {corpus: news_discourse_speech, weight: 0.1}
  - {corpus: webis_editorials, weight: 0.15, class_balance: 0}
  - {corpus: polnear, weight: 0.15}
  - {corpus: csabstruct, weight: 2.9, class_balance: 0.3}
  - {corpus: biorc800, weight: 1.25, class_balance: 0}
  - {corpus: nicta_piboso, weight: 0.8, class_balance: 0.4}
  - {corpus: disapere, weight: 0.65, class_balance: 0.4}
  - {corpus: legal_roles, weight: 0.06, class_balance: 0.4, options: {fold: 0}}
training:
  seed: 0
  per_device_train_batch_size: 4
  num_train_epochs: 2
  learning_rate: 2e-4
  warmup_steps: 0.05
  eval_strategy: "no"
  save_strategy: steps
  save_steps: 200
  calibrate: true
  do_predict: true
