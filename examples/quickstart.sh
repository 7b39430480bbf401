#!/usr/bin/env bash
# Installs the package into .venv, tags an article, and trains a demonstration. It downloads no model.
set -euo pipefail
cd "$(dirname "$0")/.."
EXTRAS=fast,report
source .ci/setup

printf '\nA sample article, with the role of each sentence:\n\n'
discourse-hf tag examples/data/article.txt --model small --format text

printf '\nNow a new head learns from 24 model-labelled articles, which are too few for a real model.\n\n'
mkdir -p runs
# The recipe alone would download an encoder, so this starts from a bundled model.
accelerate launch examples/run_mt.py examples/recipes/own_corpus.yaml \
    --start_from general --output_dir runs/quickstart --overwrite 2> runs/quickstart.log \
    || { tail -n 20 runs/quickstart.log >&2; exit 1; }

cat << 'END'

Next, after source .venv/bin/activate:

  discourse-hf tag YOUR_ARTICLES --model small --output roles.html      your own articles, as a coloured page
  discourse-hf parse examples/data/article.txt                          its relations (downloads a 500 MB encoder)

docs/quickstart.md goes on from here, and leads to a guide for each job.
END
