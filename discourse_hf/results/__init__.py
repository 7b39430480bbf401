"""What the models have said: its exports, their one reader, and the samples that people have checked."""
