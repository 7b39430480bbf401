# The single-task model of Spangher et al.: "+Frozen +EmbAug" in their Table 2, with the best row of Table 9.
encoder: FacebookAI/roberta-base
model:
  context: sentence
  pooling: end
  trainable_layers: 2
  augmentations: [headline, document, document_arithmetic, sinusoidal_position]
  skip_connection: false
tasks:
  - corpus: news_discourse
training:
  seed: 0
