#!/bin/sh
# Starts an nginx of its own in $SITE, as this user.
set -eu
mkdir -p "$SITE"
echo "server 127.0.0.1:${BLUE_PORT:-8001};" >"$SITE/app.upstream"
cat >"$SITE/nginx.conf" <<EOF
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  upstream app { include app.upstream; }
  server {
    listen 127.0.0.1:${NGINX_PORT:-8000};
    location / { proxy_pass http://app; }
  }
}
EOF
nginx -p "$SITE" -c nginx.conf -e error.log
