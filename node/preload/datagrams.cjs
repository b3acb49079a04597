'use strict';
// Every worker has the same UDP socket, so one that is not in service must leave it to the others.
const { errno } = require('node:os').constants;

/**
 * @typedef {{recvStart(): number, recvStop(): number, addMembership(...args: any[]): number,
 * addSourceSpecificMembership(...args: any[]): number}} Handle
 */

/** Each with its own way to start. @type {Map<Handle, () => number>} */
const handles = new Map();
let isReading = true;

/** @param {import('node:dgram').Socket} socket @param {Handle} handle */
function share(socket, handle) {
  const start = handle.recvStart.bind(handle);
  handles.set(handle, start);
  handle.recvStart = () => (isReading ? start() : 0);
  socket.once('close', () => handles.delete(handle));
  for (const name of /** @type {const} */ (['addMembership', 'addSourceSpecificMembership'])) {
    const join = handle[name].bind(handle);
    // Another worker has joined the group for this socket already.
    handle[name] = (...args) => {
      const result = join(...args);
      return result === -errno.EADDRINUSE ? 0 : result;
    };
  }
}

/** @param {boolean} reads */
function setReading(reads) {
  if (reads === isReading) return;
  isReading = reads;
  handles.forEach((start, handle) => (reads ? start() : handle.recvStop()));
}

module.exports = { hasSockets: () => handles.size > 0, setReading, share };
