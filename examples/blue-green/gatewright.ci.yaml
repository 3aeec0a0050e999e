# SITE is a folder outside the checkout. See README.md.
services:
  app:
    paths: [app/]
    tests:
      unit: {run: "python3 -Bc 'import server; assert server.GREETING'"}
    release:
      blue: 127.0.0.1:${BLUE_PORT:-8001}
      green: 127.0.0.1:${GREEN_PORT:-8002}
      upstream: ${SITE}/app.upstream
      url: http://127.0.0.1:${NGINX_PORT:-8000}/health
      package: mkdir -p "$SITE/builds" && cp -R . "$SITE/builds/$GATEWRIGHT_RELEASE"
      start: |
        python3 "$SITE/builds/$GATEWRIGHT_RELEASE/server.py" >"$SITE/$GATEWRIGHT_COLOUR.log" 2>&1 &
        echo $! >"$SITE/$GATEWRIGHT_COLOUR.pid"
      stop: kill "$(cat "$SITE/$GATEWRIGHT_COLOUR.pid")"; rm "$SITE/$GATEWRIGHT_COLOUR.pid"

release:
  state: ${SITE}/releases
  watch: ${WATCH:-2}
  nginx:
    test: nginx -p "$SITE" -c nginx.conf -e error.log -t
    reload: nginx -p "$SITE" -c nginx.conf -e error.log -s reload
    pid: cat "$SITE/nginx.pid"
