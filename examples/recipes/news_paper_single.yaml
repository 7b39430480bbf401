# The single-task model of Spangher et al.: "+Frozen +EmbAug" in their Table 2, with the best row of Table 9.
# That row has a plain loss, which is class_balance: 0. Scaling it by class scores better here on validation.
encoder: FacebookAI/roberta-base
model:
  context: sentence
  pooling: end
  trainable_layers: 2
  augmentations: [headline, document, document_arithmetic, sinusoidal_position]
  skip_connection: false
tasks:
  - {corpus: news_discourse, class_balance: 0.5}
training:
  seed: 0
  num_train_epochs: 4
