'use strict';
// fetch.js URL CLIENTS SECONDS: the twin of `web_client fetch`, for Node and Bun.
const [url, clients, seconds] = process.argv.slice(2);

let count = 0;
async function lane() {
  for (; ; count++) if ((await (await fetch(url)).text()) !== 'hello\n') throw new Error('a wrong answer');
}
Array.from({ length: clients }, lane);

setTimeout(() => {
  const start = performance.now();
  count = 0;
  setTimeout(() => (console.log(String((count / (performance.now() - start)) * 1000)), process.exit()), seconds * 1000);
}, 500);
