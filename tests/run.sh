#!/usr/bin/env bash
# Installs the package into .venv and runs the quick tests, or with --slow all of them. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/setup
python -m pytest --numprocesses 2 --dist loadfile "$@"
