#!/usr/bin/env bash
# Installs promptfoo, and the Node that it needs, in the folder given.
set -euo pipefail

prefix=$1
version=0.126.0
grep --quiet --no-messages "\"version\": \"$version\"" "$prefix/lib/node_modules/promptfoo/package.json" && exit 0

if [[ ! -x $prefix/bin/node ]]; then
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge nodejs=22
fi
PATH=$prefix/bin:$PATH npm install --global --prefix "$prefix" --no-audit --no-fund "promptfoo@$version"
