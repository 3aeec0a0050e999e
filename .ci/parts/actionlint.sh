#!/usr/bin/env bash
# Installs actionlint, and the shellcheck that it calls, from conda-forge in the folder given.
set -euo pipefail

prefix=$1
if [[ ! -x $prefix/bin/actionlint || ! -x $prefix/bin/shellcheck ]]; then
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge actionlint shellcheck
fi
