# A tagger for a table of your own. The run chooses its encoder and every other setting.
# The sample table here is model-labelled, and far too small.
tasks:
  - {corpus: table, name: my_roles, data_dir: ../data/sentences.csv}
