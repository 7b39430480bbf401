# The encoder of the bundled relation classifier. Train the two teachers first, and fit the heads afterwards.
#     discourse-hf train examples/recipes/gdtb.yaml
#     discourse-hf train benchmarks/recipes/relations_multitask.yaml
#     discourse-hf distil benchmarks/recipes/relations_bundled.yaml --distil.data_dir YOUR_ARTICLES
#     python benchmarks/bundled_relations.py runs/relations_bundled
start_from: runs/relations_multitask/delta
low_rank: {rank: 24, alpha: 48}
tasks:
  - {corpus: gdtb, class_balance: 0.5}
  - {corpus: gum_neighbours, weight: 0.2, class_balance: 0.3}
  - {corpus: gdtb, name: explicit, weight: 0.15, class_balance: 0, options: {types: explicit, keep_connective: true}}
  - {corpus: discogem, weight: 0.15, class_balance: 0.5}
distil:
  teachers: [runs/gdtb/delta, runs/relations_multitask/delta]
  sample: 5000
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
  per_device_train_batch_size: 32
  per_device_eval_batch_size: 64
  learning_rate: 4e-4
  head_learning_rate: 5e-4
  num_train_epochs: 1
  distil_class_balance: 0.2
  calibrate: true
