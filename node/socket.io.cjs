'use strict';
// A socket.io adapter over the bus. The protocol between servers is socket.io's own; this gives it a way to travel.
const { appModule } = require('./store/app_module.cjs');
const { bus } = require('./store/bus.cjs');

const RETRY_PAUSE = 1000;

/** @param {unknown} value */
const isBinary = (value) => value instanceof ArrayBuffer || ArrayBuffer.isView(value);

/** What a `toJSON` gives is not known yet. @param {any} value @returns {boolean} */
const mayHoldBinary = (value) =>
  typeof value === 'object' &&
  value !== null &&
  (isBinary(value) || typeof value.toJSON === 'function' || Object.values(value).some(mayHoldBinary));

/**
 * What a client would get, so that one on another worker gets the same: JSON, with binary data kept.
 * @param {unknown} message
 */
function pack(message) {
  // A replacer makes `stringify` several times slower.
  if (!mayHoldBinary(message)) return JSON.stringify(message);
  /** @type {unknown[]} */
  const binaries = [];
  /** @this {any} @param {string} key @param {unknown} value */
  function setAside(key, value) {
    return isBinary(this[key]) ? { _broodBinary: binaries.push(this[key]) - 1 } : value;
  }
  const json = JSON.stringify(message, setAside);
  return binaries.length === 0 ? json : [json, binaries];
}

/** @param {string | [string, unknown[]]} packed */
function unpack(packed) {
  if (typeof packed === 'string') return JSON.parse(packed);
  const [json, binaries] = packed;
  return JSON.parse(json, (_, value) =>
    typeof value?._broodBinary === 'number' ? binaries[value._broodBinary] : value,
  );
}

/** @param {any} audience */
const plain = ({ rooms, except = [], flags }) => ({ rooms: [...rooms], except: [...except], flags });
/** @param {any} audience */
const localOnly = (audience) => ({ ...audience, flags: { ...audience.flags, local: true } });

/** So that the others stop waiting for this process's answers as soon as it exits. @type {Set<{close(): void}>} */
const openAdapters = new Set();
process.prependListener('exit', () => openAdapters.forEach((adapter) => adapter.close()));

/** @type {typeof import('./socket.io.d.cts').createAdapter} */
function createAdapter({ prefix = 'socket.io', ...heartbeats } = {}) {
  const { ClusterAdapterWithHeartbeat, MessageType } = appModule('socket.io-adapter', 'socket.io');
  if (!ClusterAdapterWithHeartbeat)
    throw new Error('brood: the adapter needs socket.io-adapter 2.5.3 or later; run `npm update socket.io-adapter`');

  return class BusAdapter extends ClusterAdapterWithHeartbeat {
    /** @type {(() => void)[]} */
    #unsubscribers = [];
    #topic;

    /** @param {any} namespace */
    constructor(namespace) {
      if (namespace.server.opts?.connectionStateRecovery)
        throw new Error('brood: the adapter keeps no packets, so it cannot be used with connectionStateRecovery');
      super(namespace, heartbeats);
      this.cleanupTimer?.unref();
      this.#topic = `${prefix}:${namespace.name}`;
      openAdapters.add(this);
      const subscribing = [this.#topic, `${prefix}:${this.uid}`].map((topic) => this.#subscribe(topic));
      // The others answer its first heartbeat, so it must be listening by then.
      Promise.all(subscribing).then(() => openAdapters.has(this) && super.init());
    }

    /** Only some releases of socket.io call this, so the constructor has done it. */
    init() {}

    /** @param {string} topic */
    async #subscribe(topic) {
      try {
        this.#unsubscribers.push(await bus.subscribe(topic, (packed) => this.onMessage(unpack(packed))));
        if (!openAdapters.has(this)) this.#unsubscribe();
      } catch (error) {
        if (Reflect.get(Object(error), 'code') === 'ERR_BROOD_NO_SUPERVISOR') return; // It is the only server.
        process.emitWarning(`brood: socket.io cannot hear the other workers yet: ${error}`);
        setTimeout(() => openAdapters.has(this) && this.#subscribe(topic), RETRY_PAUSE).unref();
      }
    }

    #unsubscribe() {
      for (const unsubscribe of this.#unsubscribers.splice(0)) unsubscribe();
    }

    close() {
      if (!openAdapters.delete(this)) return;
      super.close();
      this.#unsubscribe();
    }

    scheduleHeartbeat() {
      super.scheduleHeartbeat();
      this.heartbeatTimer?.unref();
    }

    /** @param {unknown} message */
    async doPublish(message) {
      await bus.publish(this.#topic, pack(message));
      return '';
    }

    /** @param {string} requester @param {unknown} response */
    async doPublishResponse(requester, response) {
      await bus.publish(`${prefix}:${requester}`, pack(response));
    }

    // The base class waits for the bus before it acts on its own sockets, so a later `socket.emit` would overtake it.
    /** @param {number} type @param {any} audience @param {object} data */
    #tellOthers(type, audience, data) {
      if (!audience.flags?.local) this.publish({ type, data: { ...data, opts: plain(audience) } });
      return localOnly(audience);
    }

    /** @param {unknown} packet @param {any} audience */
    broadcast(packet, audience) {
      return super.broadcast(packet, this.#tellOthers(MessageType.BROADCAST, audience, { packet }));
    }

    /** @param {any} audience @param {string[]} rooms */
    addSockets(audience, rooms) {
      return super.addSockets(this.#tellOthers(MessageType.SOCKETS_JOIN, audience, { rooms }), rooms);
    }

    /** @param {any} audience @param {string[]} rooms */
    delSockets(audience, rooms) {
      return super.delSockets(this.#tellOthers(MessageType.SOCKETS_LEAVE, audience, { rooms }), rooms);
    }

    /** @param {any} audience @param {boolean} close */
    disconnectSockets(audience, close) {
      return super.disconnectSockets(this.#tellOthers(MessageType.DISCONNECT_SOCKETS, audience, { close }), close);
    }
  };
}

module.exports = { createAdapter };
