#!/usr/bin/env bash
# Installs Arize Phoenix, a real OTLP receiver, in an environment of its own in the folder given.
set -euo pipefail

prefix=$1
[[ -e $prefix/ready ]] && exit 0

python3 -m venv "$prefix"
# Phoenix cannot be imported with version 1.46 of the OpenTelemetry SDK.
"$prefix/bin/pip" install --quiet --disable-pip-version-check --no-compile \
  'arize-phoenix==20.26.*' 'opentelemetry-sdk<1.46' 'opentelemetry-exporter-otlp<1.46'
# Its gRPC server ignores PHOENIX_HOST, and would listen on every interface.
sed --in-place 's/\[::\]/127.0.0.1/' "$prefix"/lib/python*/site-packages/phoenix/server/grpc_server.py
touch "$prefix/ready"
