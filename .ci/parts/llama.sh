#!/usr/bin/env bash
# Installs llama.cpp from conda-forge in the folder given.
set -euo pipefail

prefix=$1
if [[ ! -x $prefix/bin/llama-server ]]; then
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge 'llama.cpp=*=cpu*'
fi
