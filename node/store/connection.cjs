'use strict';
// The socket to the store's host in the supervisor. It is apart from the app's own channel.
const { EventEmitter } = require('node:events');
const net = require('node:net');
const util = require('node:util');
const { Op, PacketReader, PacketWriter, VERSION } = require('./protocol.cjs');

/** @typedef {import('./protocol.cjs').Packet} Packet */

/** @param {string} message @param {string} code */
const failure = (message, code) => Object.assign(new Error(`brood: ${message}`), { code });

/** @param {Packet} packet */
const errorIn = ({ number, key, expected, value }) =>
  failure(`${key} ${expected}: ${value}`, util.getSystemErrorName(-number));

/** It emits `news` with each packet of the bus, and `lost`. */
class Connection extends EventEmitter {
  /** @type {net.Socket | undefined} */
  #socket;
  #writer = new PacketWriter();
  /** @type {Map<number, {resolve(packet: Packet): void, reject(error: Error): void}>} */
  #calls = new Map();
  #lastId = 0;
  #isWanted = false;

  /** @param {import('./protocol.cjs').Request} request @returns {Promise<Packet>} */
  call(request) {
    return new Promise((resolve, reject) => {
      if (typeof request.key !== 'string')
        throw new TypeError(`brood: a key or a topic must be a string, not ${typeof request.key}`);
      if (/\p{Surrogate}/u.test(request.key))
        throw new TypeError('brood: a key or a topic must not hold half of a surrogate pair');
      if (request.key.startsWith('\0')) throw failure('a key or a topic must not hold a NUL', 'EINVAL');
      const socket = this.#socket ?? this.#open();
      this.#lastId = (this.#lastId % 0x3fffffff) + 1;
      this.#send(this.#lastId, request);
      this.#calls.set(this.#lastId, { resolve, reject });
      if (this.#calls.size === 1) socket.ref();
    });
  }

  /** Whether it keeps the process alive even with no call unanswered. @param {boolean} isWanted */
  setWanted(isWanted) {
    this.#isWanted = isWanted;
    this.#letGoIfIdle();
  }

  #letGoIfIdle() {
    if (this.#calls.size === 0 && !this.#isWanted) this.#socket?.unref();
  }

  /** @param {number} id @param {import('./protocol.cjs').Request} request */
  #send(id, request) {
    if (this.#writer.isEmpty) process.nextTick(this.#flush);
    this.#writer.add(id, request);
  }

  #flush = () => {
    if (!this.#writer.isEmpty) this.#socket?.write(this.#writer.take());
  };

  #open() {
    const path = process.env.BROOD_STORE_SOCKET;
    if (!path)
      throw failure(
        'the store and the bus need a supervisor; start this program with `brood cluster`, not `node`',
        'ERR_BROOD_NO_SUPERVISOR',
      );
    const reader = new PacketReader();
    let cause = failure('the supervisor has gone; a write may or may not have been made', 'ECONNRESET');
    const socket = (this.#socket = net.connect(path));
    socket.on('data', (/** @type {Buffer} */ piece) => reader.feed(piece, this.#receive));
    socket.on(
      'error',
      (/** @type {NodeJS.ErrnoException} */ error) =>
        (cause = failure(`cannot use the store: ${error.message}`, error.code ?? 'EIO')),
    );
    socket.on('close', () => this.#drop(cause));
    process.on('exit', this.#flush);
    this.#send(0, { op: Op.hello, key: '', number: VERSION });
    return socket;
  }

  /** @param {Packet} packet */
  #receive = (packet) => {
    if (packet.op === Op.message || packet.op === Op.gap) return this.emit('news', packet);
    if (packet.id === 0 && packet.op !== Op.answer) return this.#drop(errorIn(packet));
    const call = this.#calls.get(packet.id);
    if (!call) return;
    this.#calls.delete(packet.id);
    this.#letGoIfIdle();
    return packet.op === Op.error ? call.reject(errorIn(packet)) : call.resolve(packet);
  };

  /** @param {Error} cause */
  #drop(cause) {
    this.#socket?.removeAllListeners('close').destroy();
    this.#socket = undefined;
    this.#writer.take();
    process.off('exit', this.#flush);
    for (const call of this.#calls.values()) call.reject(cause);
    this.#calls.clear();
    this.emit('lost');
  }
}

module.exports = { connection: new Connection() };
