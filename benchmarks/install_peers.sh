#!/usr/bin/env bash
# Installs each tool that Gatewright is measured against in an environment of its own.
set -euo pipefail

peers=${XDG_CACHE_HOME:-$HOME/.cache}/gatewright-bench

python_peer() {
  local name=$1
  shift
  python3 -m venv "$peers/$name"
  "$peers/$name/bin/pip" install --quiet --disable-pip-version-check "$@"
}

node_peer() {
  local name=$1 package=$2
  if [[ ! -x $peers/$name/bin/node ]]; then
    micromamba create --yes --quiet --prefix "$peers/$name" --channel conda-forge nodejs=22
  fi
  PATH=$peers/$name/bin:$PATH npm install --global --prefix "$peers/$name" --no-audit --no-fund "$package"
}

python_peer pydantic-evals pydantic-evals==2.85.0 openai
python_peer inspect inspect-ai==0.3.299 openai
python_peer locust locust==2.49.0
python_peer langfuse langfuse==5.4.0 openai
node_peer promptfoo promptfoo@0.126.0
