'use strict';
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

/** Writes the configuration of an nginx with one process, and gives its command. `http` is that block's text. */
function nginxCommand(folder, http) {
  const file = path.join(folder, 'nginx.conf');
  const kinds = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  fs.writeFileSync(
    file,
    `daemon off; master_process off; user ${os.userInfo().username}; pid ${folder}/pid;
    events { worker_connections 4000; }
    http {
      ${kinds.map((kind) => `${kind}_temp_path ${folder};`).join(' ')}
      access_log off; keepalive_requests 100000000;
      ${http}
    }`,
  );
  return ['/usr/sbin/nginx', '-e', 'stderr', '-c', file];
}

/** The command of an nginx that answers as app.js does, with TLS if it is given the files. */
function nginxServer(port, { TLS_CERT, TLS_KEY } = {}) {
  const tls = `ssl_protocols TLSv1.3; ssl_certificate ${TLS_CERT}; ssl_certificate_key ${TLS_KEY};`;
  return nginxCommand(
    process.env.BROOD_HOME,
    `server {
      listen 127.0.0.1:${port} ${TLS_CERT ? `ssl; ${tls}` : ';'}
      location = /pid { return 200 $pid; }
      location / { return 200 "hello\\n"; }
    }`,
  );
}

module.exports = { nginxCommand, nginxServer };
