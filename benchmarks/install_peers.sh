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

python_peer pydantic-evals pydantic-evals==2.85.0 openai
python_peer inspect inspect-ai==0.3.299 openai
python_peer locust locust==2.49.0
python_peer langfuse langfuse==5.4.0 openai
"$(dirname "$0")/../.ci/parts/promptfoo.sh" "$peers/promptfoo"
