#!/usr/bin/env bash
# Install the committed tree as users do, outside the checkout, and train with it.
set -euo pipefail
repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# DDPG must learn a small maze.
train() {
  "$1/bin/sb3-goalgan" train sb3_goalgan/PointMaze-v0 --out "$1-run" --no-progress-bar
  "$1/bin/python" -c "import json; assert json.load(open('$1-run/result.json'))['score'] >= 0.9"
}

echo "A wheel, beside an older SB3 project"
python3 -m venv wheel
wheel/bin/pip install --quiet torch==2.13.0 stable-baselines3==2.7.0 gymnasium==1.1.1 mujoco==3.3.7
wheel/bin/pip freeze | sort >before.txt
wheel/bin/pip wheel --quiet --no-deps "git+file://$repository"
wheel/bin/pip install --quiet sb3_goalgan-*.whl
if wheel/bin/pip freeze | sort | comm -13 - before.txt | grep .; then
  echo "Installing changed the packages above." >&2
  exit 1
fi
train wheel

echo "A git URL, with only torch installed"
python3 -m venv git
git/bin/pip install --quiet torch==2.13.0
git/bin/pip install --quiet "git+file://$repository"
train git
