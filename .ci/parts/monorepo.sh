#!/usr/bin/env bash
# Installs Node and the npm packages of examples/monorepo in the folder given.
set -euo pipefail

prefix=$1
example=$(dirname "$0")/../../examples/monorepo
cmp --quiet "$example/package-lock.json" "$prefix/ready" && exit 0

mkdir -p "$prefix"
if ! node --eval 'process.exit(+(parseInt(process.versions.node) < 20))' 2>/dev/null; then
  [[ -x $prefix/node/bin/node ]] || micromamba create --yes --quiet --prefix "$prefix/node" --channel conda-forge nodejs=22
  PATH=$prefix/node/bin:$PATH
fi
cp "$example"/{package.json,package-lock.json,.npmrc} "$prefix"
(cd "$prefix" && npm ci --no-audit --no-fund --loglevel=error)

# Playwright records video only with an ffmpeg in a folder of its own. Debian's will do.
home=$(PLAYWRIGHT_BROWSERS_PATH=$prefix/playwright "$prefix/node_modules/.bin/playwright" install --dry-run ffmpeg |
  awk '/Install location/ && /ffmpeg/ {print $3}')
mkdir -p "$home"
ln --symbolic --force "$(command -v ffmpeg)" "$home/ffmpeg-linux"
cp "$example/package-lock.json" "$prefix/ready"
