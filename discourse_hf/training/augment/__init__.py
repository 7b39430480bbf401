"""Back-translation, and the two ways to train on its paraphrases."""
