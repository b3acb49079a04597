'use strict';
const { EventEmitter } = require('node:events');
const path = require('node:path');
const { callbackify } = require('node:util');

const DAY = 86_400_000;

/** @typedef {{cookie?: {expires?: Date | string | null, originalMaxAge?: number | null}}} Session */

/** The app's own copy, which this package does not depend on. */
function expressSessionStore() {
  const paths = [path.dirname(path.resolve(process.argv[1] ?? '.')), process.cwd(), __dirname];
  return require(require.resolve('express-session', { paths })).Store;
}

/** @param {() => Promise<unknown>} work @param {(error: any, result?: any) => void} done */
const finish = (work, done = () => {}) => callbackify(work)(done);

/** What express-session expects to get back. @param {unknown} value */
const throughJson = (value) => JSON.parse(JSON.stringify(value));

/** @param {typeof import('./index.d.cts').store} store */
function defineSessionStore(store) {
  return class SessionStore extends EventEmitter {
    #prefix;
    #ttl;

    constructor({ prefix = 'session:', ttl = DAY } = {}) {
      super();
      Object.setPrototypeOf(SessionStore.prototype, expressSessionStore().prototype);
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

    /**
     * Only the cookie is written, and only over what was read, so that another request's change or logout stands.
     * @param {string} key @param {Session} session
     */
    async #renew(key, session) {
      const ttl = this.#ttlOf(session);
      const stored = session.cookie?.expires ? await store.get(key) : undefined;
      if (stored && (await store.compareAndSet(key, stored, { ...stored, cookie: throughJson(session.cookie) }, { ttl }))) return;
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
  };
}

module.exports = { defineSessionStore };
