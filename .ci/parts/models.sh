#!/usr/bin/env bash
# Converts the two SmolLM2 chat models to 135M.gguf and 360M.gguf in the folder given.
set -euo pipefail

folder=$1
converter=$(dirname "$0")/../../../shared/tools/make_gguf.py
export HF_HUB_DISABLE_TELEMETRY=1

for size in 135M 360M; do
  [[ -f $folder/$size.gguf ]] && continue
  python3 -m venv "$folder/converter"
  "$folder/converter/bin/pip" install --quiet --disable-pip-version-check gguf numpy huggingface_hub
  "$folder/converter/bin/python" "$converter" "HuggingFaceTB/SmolLM2-$size-Instruct" "$folder/$size.gguf"
done
