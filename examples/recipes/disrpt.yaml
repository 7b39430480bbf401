# One head for several corpora of the DISRPT shared task. It expects the task's data beside examples/:
#     git clone https://github.com/disrpt/sharedtask2025
# For corpora in other languages, name a multilingual encoder such as FacebookAI/xlm-roberta-base.
encoder: sentence-transformers/all-MiniLM-L6-v2
model:
  reads_direction: true
  context_tokens: 12
tasks:
  - corpus: disrpt
    data_dir:
      - ../../sharedtask2025/data/eng.dep.scidtb
      - ../../sharedtask2025/data/eng.sdrt.stac
    options: {shared_task: true}
    # The task ranks by accuracy, which class weights would lower.
    class_balance: 0
training:
  seed: 0
  per_device_train_batch_size: 32
  per_device_eval_batch_size: 64
  learning_rate: 2e-4
  num_train_epochs: 2
  metric_for_best_model: accuracy
