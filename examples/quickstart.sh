#!/usr/bin/env bash
# Installs the package into .venv, trains a small demonstration model, and tags an article with the bundled one.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/setup
accelerate launch examples/run_mt.py
printf '\nA sample article, tagged by the bundled model:\n\n'
discourse-hf tag examples/data/article.txt --format text
