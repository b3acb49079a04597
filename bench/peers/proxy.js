'use strict';
// proxy.js haproxy|nginx APP: that proxy on $PORT, in front of $WORKERS copies of the app. It has one thread, keeps its
// connections to them, and sends each request to the copy that has the fewest. Unix sockets are its cheapest way there.
const { spawn } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { nginxCommand } = require('./nginx');

const [proxy, app] = process.argv.slice(2);
const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'brood-proxy-'));
const sockets = Array.from({ length: Number(process.env.WORKERS) }, (_, index) => path.join(folder, `${index}.sock`));

function haproxyCommand() {
  const file = path.join(folder, 'haproxy.conf');
  const lines = [
    ...['global', 'nbthread 1', 'maxconn 4000'],
    ...['defaults', 'mode http', 'timeout client 60s', 'timeout server 60s', 'timeout connect 5s'],
    ...['listen app', `bind 127.0.0.1:${process.env.PORT}`, 'balance leastconn', 'http-reuse always'],
    ...sockets.map((socket, index) => `server copy${index} ${socket}`),
  ];
  fs.writeFileSync(file, `${lines.join('\n')}\n`);
  return ['/usr/sbin/haproxy', '-db', '-f', file];
}

const upstream = `
  upstream app {
    least_conn; ${sockets.map((socket) => `server unix:${socket} max_fails=0;`).join(' ')}
    keepalive 512; keepalive_requests 100000000;
  }
  server {
    listen 127.0.0.1:${process.env.PORT};
    location / { proxy_pass http://app; proxy_http_version 1.1; proxy_set_header Connection ""; }
  }`;

const [program, ...words] = proxy === 'nginx' ? nginxCommand(folder, upstream) : haproxyCommand();
const children = sockets.map((socket) =>
  spawn(process.execPath, [app], { env: { ...process.env, PORT: socket }, stdio: 'inherit' }),
);
const waiting = setInterval(() => {
  if (!sockets.every(fs.existsSync)) return;
  clearInterval(waiting);
  children.push(spawn(program, words, { stdio: 'inherit' }));
}, 10);
process.on('SIGTERM', () => children.forEach((child) => child.kill('SIGKILL')));
process.on('exit', () => fs.rmSync(folder, { recursive: true }));
