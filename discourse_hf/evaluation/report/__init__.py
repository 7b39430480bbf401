"""`discourse-hf report`: the analyses of Spangher et al., from the files that runs and searches leave."""
