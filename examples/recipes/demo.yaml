# A demonstration only: twelve short model-labelled articles, two tasks.
encoder: FacebookAI/roberta-base
tasks:
  - {corpus: table, name: role, data_dir: ../data/demo.jsonl, weight: 0.75}
  - {corpus: table, name: speech, data_dir: ../data/demo.jsonl, weight: 0.25, options: {label_column: speech}}
