# A head for a table of your own, on the general tagger. The sample table here is model-labelled, and far too small.
start_from: general
tasks:
  - {corpus: table, name: my_roles, data_dir: ../data/demo.jsonl, options: {label_column: labels}}
