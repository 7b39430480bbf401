# The task set of MT-Macro in Spangher et al., in the paper's form. RST-DT needs an LDC licence, and VD3 its authors' files.
# The paper only plots its weights, so these are starting points. This recipe has not been run.
encoder: FacebookAI/roberta-base
model:
  context: sentence
  pooling: end
  augmentations: [headline, document, document_arithmetic, sinusoidal_position]
  skip_connection: false
tasks:
  - {corpus: news_discourse, weight: 0.76}
  - {corpus: webis_editorials, weight: 0.04}
  - {corpus: vd3, weight: 0.1, class_balance: 0}
  - {corpus: rst_dt, weight: 0.1, lengths: match}
training:
  task_sampling: even
