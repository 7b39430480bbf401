# The task set of MT-Micro in Spangher et al., in the paper's form. RST-DT and PDTB need LDC licences.
# The paper only plots its weights, so these are starting points. This recipe has not been run.
encoder: FacebookAI/roberta-base
model:
  context: sentence
  pooling: end
  augmentations: [headline, document, document_arithmetic, sinusoidal_position]
  skip_connection: false
tasks:
  - {corpus: news_discourse, weight: 0.76}
  - {corpus: webis_editorials, weight: 0.12}
  - {corpus: rst_dt, weight: 0.08, lengths: match}
  - {corpus: pdtb_temporal, weight: 0.04, lengths: match}
training:
  task_sampling: even
