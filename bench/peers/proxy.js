'use strict';
// proxy.js haproxy|nginx APP: that proxy on $PORT, in front of $WORKERS copies of the app. It has one thread, keeps its
// connections to them, and sends each request to the copy that has the fewest. Unix sockets are its cheapest way there.
const { spawn } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const [proxy, app] = process.argv.slice(2);
const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'brood-proxy-'));
const sockets = Array.from({ length: Number(process.env.WORKERS) }, (_, index) => path.join(folder, `${index}.sock`));
const file = path.join(folder, 'proxy.conf');

const proxies = {
  haproxy: {
    args: ['-db', '-f', file],
    config: `global\n nbthread 1\n maxconn 4000\ndefaults\n mode http\n timeout client 60s\n timeout server 60s\n timeout connect 5s
      listen app\n bind 127.0.0.1:${process.env.PORT}\n balance leastconn\n http-reuse always
      ${sockets.map((socket, index) => `server copy${index} ${socket}`).join('\n')}\n`,
  },
  nginx: {
    args: ['-e', 'stderr', '-c', file],
    config: `daemon off; master_process off; user ${os.userInfo().username}; pid ${folder}/pid; events { worker_connections 4000; }
      http {
        ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${folder};`).join(' ')}
        access_log off; keepalive_requests 100000000;
        upstream app { least_conn; ${sockets.map((socket) => `server unix:${socket} max_fails=0;`).join(' ')} keepalive 512; keepalive_requests 100000000; }
        server { listen 127.0.0.1:${process.env.PORT}; location / { proxy_pass http://app; proxy_http_version 1.1; proxy_set_header Connection ""; } }
      }`,
  },
};

fs.writeFileSync(file, proxies[proxy].config);
const children = sockets.map((socket) =>
  spawn(process.execPath, [app], { env: { ...process.env, PORT: socket }, stdio: 'inherit' }),
);
const waiting = setInterval(() => {
  if (!sockets.every(fs.existsSync)) return;
  clearInterval(waiting);
  children.push(
    spawn(proxy, proxies[proxy].args, { env: { PATH: `${process.env.PATH}:/usr/sbin` }, stdio: 'inherit' }),
  );
}, 10);
process.on('SIGTERM', () => children.forEach((child) => child.kill('SIGKILL')));
process.on('exit', () => fs.rmSync(folder, { recursive: true }));
