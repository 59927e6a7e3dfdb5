#!/usr/bin/env bash
# Installs seqkit as a user would, from a wheel of the working tree and then from the last commit,
# and forecasts, trains and predicts with each, away from the checkout. Usage: check_install.sh [PYTHON]
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1

"${1:-python3}" -m venv "$scratch/venv"
cd "$scratch"
mkdir recipes
cp -R "$checkout/data" .
cp "$checkout/recipes/co2.yaml" recipes
venv/bin/pip wheel --no-deps --wheel-dir dist "$checkout"

for source in dist/*.whl "git+file://$checkout"; do
    echo "== $source"
    venv/bin/pip install -c "$checkout/constraints.txt" "$source"
    venv/bin/seqkit forecast data/co2.csv # reads the packaged graphs, and training the packaged weights
    venv/bin/seqkit train recipes/co2.yaml --set train.epochs=1
    venv/bin/seqkit predict recipes/co2.yaml
    venv/bin/pip uninstall --yes seqkit # the dependencies stay, since TensorFlow is slow to install
done
