# The task set of MT-Micro in Spangher et al., in the paper's form. GUM stands in for RST-DT and PDTB.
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
  - {corpus: gum_rst, weight: 0.08, lengths: match}
  - {corpus: gum_temporal, weight: 0.04, lengths: match}
training:
  task_sampling: even
