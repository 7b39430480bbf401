"""What the models have said: the result table, its exports, their one reader, and the samples that people checked."""
