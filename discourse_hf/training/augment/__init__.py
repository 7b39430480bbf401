"""This package makes paraphrases by back-translation, and trains on them as labelled copies or through UDA."""
