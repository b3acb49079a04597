'use strict';
const { EventEmitter } = require('node:events');
const { callbackify } = require('node:util');
const { appModule } = require('./app_module.cjs');
const { store } = require('./store.cjs');

const DAY = 86_400_000;

/** @typedef {{cookie?: {expires?: Date | string | null, originalMaxAge?: number | null}}} Session */

/** @type {any} */
let base;
/** For the methods that only express-session calls. */
const expressSessionBase = () => (base ??= appModule('express-session').Store.prototype);

const withCallback = callbackify((/** @type {() => Promise<unknown>} */ work) => work());

/** @param {() => Promise<unknown>} work @param {(error: any, result?: any) => void} done */
const finish = (work, done = () => {}) => withCallback(work, done);

/** What a session library expects to get back. @param {unknown} value */
const throughJson = (value) => JSON.parse(JSON.stringify(value));

class SessionStore extends EventEmitter {
  #prefix;
  #ttl;

  constructor({ prefix = 'session:', ttl = DAY } = {}) {
    super();
    this.#prefix = prefix;
    this.#ttl = ttl;
  }

  /** @param {string} id @param {(error: any, session?: any) => void} done */
  get(id, done) {
    finish(() => store.get(this.#prefix + id), done);
  }

  /** @param {string} id @param {Session} session @param {(error: any) => void} [done] */
  set(id, session, done) {
    finish(async () => store.set(this.#prefix + id, throughJson(session), { ttl: this.#ttlOf(session) }), done);
  }

  /**
   * How @fastify/session saves one that it has loaded, so that a slow request cannot bring back a session that has
   * ended.
   * @param {string} id @param {string} generation @param {Session} session @param {(error: any) => void} [done]
   */
  compareAndSet(id, generation, session, done) {
    finish(() => this.#replace(id, generation, session), done);
  }

  /** @param {string} id @param {Session} session @param {(error: any) => void} [done] */
  touch(id, session, done) {
    finish(() => this.#renew(this.#prefix + id, session), done);
  }

  /** @param {string} id @param {(error: any) => void} [done] */
  destroy(id, done) {
    finish(() => store.del(this.#prefix + id), done);
  }

  /** @param {(error: any, sessions?: any[]) => void} done */
  all(done) {
    finish(async () => (await this.#forEachKey(store.get)).filter(Boolean), done);
  }

  /** @param {(error: any, length?: number) => void} done */
  length(done) {
    finish(async () => (await store.list(this.#prefix)).length, done);
  }

  /** @param {(error: any) => void} [done] */
  clear(done) {
    finish(() => this.#forEachKey(store.del), done);
  }

  /** @param {unknown[]} args */
  regenerate(...args) {
    return expressSessionBase().regenerate.apply(this, args);
  }

  /** @param {unknown[]} args */
  load(...args) {
    return expressSessionBase().load.apply(this, args);
  }

  /** @param {unknown[]} args */
  createSession(...args) {
    return expressSessionBase().createSession.apply(this, args);
  }

  /** @param {string} id @param {string} generation @param {Session} session */
  async #replace(id, generation, session) {
    const [key, fresh, ttl] = [this.#prefix + id, throughJson(session), this.#ttlOf(session)];
    for (;;) {
      const stored = await store.get(key);
      if (!stored || (stored.__fastifySessionMetadata?.generation ?? id) !== generation) {
        throw Object.assign(new Error('brood: the session has ended, or has been replaced'), { code: 'ENOENT' });
      }
      if (await store.compareAndSet(key, stored, fresh, { ttl })) return;
    }
  }

  /**
   * Only the cookie is written, and only over what was read, so that another request's change or logout stands.
   * @param {string} key @param {Session} session
   */
  async #renew(key, session) {
    const ttl = this.#ttlOf(session);
    const stored = session.cookie?.expires ? await store.get(key) : undefined;
    if (stored && (await store.compareAndSet(key, stored, { ...stored, cookie: throughJson(session.cookie) }, { ttl })))
      return;
    await store.expire(key, ttl);
  }

  /** @param {(key: string) => Promise<unknown>} action */
  async #forEachKey(action) {
    return Promise.all((await store.list(this.#prefix)).map((key) => action(key)));
  }

  /**
   * express-session renews `expires` only as a response begins, so a `save()` before that still has the old one.
   * @param {Session} session
   */
  #ttlOf({ cookie }) {
    if (typeof cookie?.originalMaxAge === 'number') return cookie.originalMaxAge;
    return cookie?.expires ? new Date(cookie.expires).getTime() - Date.now() : this.#ttl;
  }
}

module.exports = { SessionStore };
