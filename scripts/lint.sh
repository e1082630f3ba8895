#!/usr/bin/env bash
# Formatting, static analysis and the order of includes. Takes a build folder with the tests on.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1

[ -x .venv/bin/mypy ] || {
  /usr/bin/python3 -m venv .venv
  .venv/bin/pip install --quiet 'ruff==0.14.*' 'mypy==1.18.*'
}

git ls-files -z '*.h' '*.cpp' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror
.venv/bin/ruff check --quiet .
.venv/bin/ruff format --quiet --check .
git ls-files -z '*.py' ':!tests/' | xargs -0 .venv/bin/mypy
.venv/bin/python scripts/check_layers.py
.venv/bin/python scripts/tidy.py "$build"
