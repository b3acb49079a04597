'use strict';
// The store's packets, as src/store/packet.hpp defines them.

const VERSION = 2;
const FOR_EVER = -1;
const NO_KEY = -2;
const Op = Object.freeze({
  hello: 0,
  locate: 1,
  get: 2,
  ttl: 3,
  list: 4,
  set: 5,
  del: 6,
  expire: 7,
  incr: 8,
  swap: 9,
  publish: 10,
  subscribe: 11,
  unsubscribe: 12,
  answer: 13,
  error: 14,
  message: 15,
  gap: 16,
  bye: 17,
});
/** With the frame's length. */
const HEAD_SIZE = 37;

/**
 * @typedef {string | Buffer | undefined} Bytes
 * @typedef {{op: number, key: string, number?: number, ttl?: number, value?: Bytes, expected?: Bytes}} Request
 * @typedef {{op: number, id: number, number: number, key?: Buffer, value?: Buffer, expected?: Buffer}} Packet
 */

/** @param {Bytes} bytes */
const mostBytes = (bytes) =>
  typeof bytes === 'string'
    ? Math.min(bytes.length * 3, bytes.length > 4096 ? Buffer.byteLength(bytes) : Infinity)
    : (bytes?.length ?? 0);

/** Gathers requests for one write. */
class PacketWriter {
  #buffer = Buffer.alloc(0);
  #start = 0;
  #end = 0;

  /** @param {number} id @param {Request} request */
  add(id, { op, key, number = 0, ttl = FOR_EVER, value, expected }) {
    this.#makeRoom(HEAD_SIZE + mostBytes(key) + mostBytes(value) + mostBytes(expected));
    const buffer = this.#buffer;
    const at = this.#end;
    this.#end += HEAD_SIZE;
    buffer[at + 4] = op;
    buffer.writeUInt32LE(id, at + 5);
    buffer.writeDoubleLE(number, at + 9);
    buffer.writeDoubleLE(ttl, at + 17);
    buffer.writeInt32LE(this.#append(key), at + 25);
    buffer.writeInt32LE(this.#append(value), at + 29);
    buffer.writeInt32LE(this.#append(expected), at + 33);
    buffer.writeUInt32BE(this.#end - at - 4, at);
  }

  get isEmpty() {
    return this.#start === this.#end;
  }

  take() {
    const bytes = this.#buffer.subarray(this.#start, this.#end);
    this.#start = this.#end;
    return bytes;
  }

  /** @param {Bytes} bytes */
  #append(bytes) {
    if (bytes === undefined) return -1;
    const size = typeof bytes === 'string' ? this.#buffer.write(bytes, this.#end) : bytes.copy(this.#buffer, this.#end);
    this.#end += size;
    return size;
  }

  /** What was taken may still be on its way, so it is never written over. @param {number} size */
  #makeRoom(size) {
    if (this.#end + size <= this.#buffer.length) return;
    const waiting = this.take();
    this.#buffer = Buffer.allocUnsafe(Math.max(waiting.length * 2 + size, 65536));
    this.#start = 0;
    this.#end = waiting.copy(this.#buffer);
  }
}

/** Turns bytes, cut anywhere, back into packets. */
class PacketReader {
  /** @type {Buffer[]} */
  #pieces = [];
  #size = 0;
  #wanted = HEAD_SIZE;

  /** @param {Buffer} piece @param {(packet: Packet) => void} use */
  feed(piece, use) {
    this.#pieces.push(piece);
    this.#size += piece.length;
    if (this.#size < this.#wanted) return;
    const bytes = this.#pieces.length === 1 ? piece : Buffer.concat(this.#pieces);
    let at = 0;
    for (; ; at += this.#wanted) {
      this.#wanted = bytes.length - at < HEAD_SIZE ? HEAD_SIZE : bytes.readUInt32BE(at) + 4;
      if (bytes.length - at < this.#wanted) break;
      use(packetAt(bytes, at));
    }
    this.#size = bytes.length - at;
    this.#pieces = this.#size > 0 ? [bytes.subarray(at)] : [];
  }
}

/** @param {Buffer} bytes @param {number} at @returns {Packet} */
function packetAt(bytes, at) {
  let next = at + HEAD_SIZE;
  /** @param {number} size */
  const text = (size) => (size < 0 ? undefined : bytes.subarray(next, (next += size)));
  return {
    op: bytes[at + 4],
    id: bytes.readUInt32LE(at + 5),
    number: bytes.readDoubleLE(at + 9),
    key: text(bytes.readInt32LE(at + 25) || -1),
    value: text(bytes.readInt32LE(at + 29)),
    expected: text(bytes.readInt32LE(at + 33)),
  };
}

module.exports = { FOR_EVER, NO_KEY, Op, PacketReader, PacketWriter, VERSION };
