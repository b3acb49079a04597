'use strict';
// adapters.js sessions|rate-limit|socket.io MODULES [REDIS_PORT|BROOD]: prints calls/s, 64 at once, through Brood's
// adapter for a library, or through the usual one for Redis.
const assert = require('node:assert/strict');
const { createRequire } = require('node:module');
const { promisify } = require('node:util');
const { printRateOf } = require('./meter');

const [kind, modules, where] = process.argv.slice(2);
const load = createRequire(`${modules}/`);
const isRedis = /^\d+$/.test(where);
const connect = () =>
  load('redis')
    .createClient({ url: `redis://127.0.0.1:${where}` })
    .connect();
const USERS = 10_000;
const anyUser = () => `user-${Math.floor(Math.random() * USERS)}`;

/** What express-session does for a request that leaves its session as it was. */
async function sessions() {
  const store = isRedis
    ? new (load('connect-redis').RedisStore)({ client: await connect() })
    : new (require(where).SessionStore)();
  const [get, set, touch] = [store.get, store.set, store.touch].map((call) => promisify(call.bind(store)));
  const cookie = () => ({ originalMaxAge: 3_600_000, expires: new Date(Date.now() + 3_600_000), path: '/' });
  await Promise.all(Array.from({ length: USERS }, (_, id) => set(`user-${id}`, { cookie: cookie(), role: 'buyer' })));
  return async () => {
    const id = anyUser();
    const session = await get(id);
    assert.equal(session.role, 'buyer');
    await touch(id, { ...session, cookie: cookie() });
  };
}

async function rateLimit() {
  const client = isRedis && (await connect());
  const store = isRedis
    ? new (load('rate-limit-redis').RedisStore)({ sendCommand: (...words) => client.sendCommand(words) })
    : new (require(where).RateLimitStore)();
  await store.init({ windowMs: 60_000 });
  return async () => assert.ok((await store.increment(anyUser())).totalHits > 0);
}

/** A message from one server to another. */
async function socketIo() {
  const makeAdapter = async () =>
    isRedis
      ? load('@socket.io/redis-adapter').createAdapter(await connect(), await connect())
      : require(`${where}/socket.io.cjs`).createAdapter();
  const { Server } = load('socket.io');
  const [from, to] = [new Server({ adapter: await makeAdapter() }), new Server({ adapter: await makeAdapter() })];
  const waiting = new Map();
  to.on('news', ({ id }) => (waiting.get(id)?.(), waiting.delete(id)));
  let count = 0;
  const send = (resolve) => {
    waiting.set(++count, resolve);
    from.serverSideEmit('news', { id: count, text: 'Is anybody out there?' });
  };
  // Until it has subscribed.
  await new Promise((resolve) => {
    const timer = setInterval(send, 10, () => resolve(clearInterval(timer)));
  });
  return () => new Promise(send);
}

({ sessions, 'rate-limit': rateLimit, 'socket.io': socketIo })[kind]().then((work) => printRateOf(64, work));
