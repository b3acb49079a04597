'use strict';
// Loaded before the app in each worker of `brood cluster`. It counts requests for the supervisor, gives up clients when
// it is told to, and drains: Node's own `disconnect` resets requests in transit, cuts off large responses, and leaves
// the app's shutdown handler with a server that is closed already. The build joins this folder into one file.
const cluster = /** @type {import('node:cluster').Cluster} */ (/** @type {unknown} */ (require('node:cluster')));

/** @typedef {{cmd?: string, errno?: number, body?: any}} PrimaryMessage */

/** @param {object} message */
function tellPrimary(message) {
  // With a callback, a closed channel is not an error for the app.
  if (process.connected) process.send?.(message, undefined, undefined, () => {});
}

/** The primary reports a refused port in one line, which a stack trace from every worker would bury. */
function exitQuietlyIfRefused() {
  let refusal = 0;
  /** @type {NodeJS.EventEmitter} */ (process).prependListener(
    'internalMessage',
    (/** @type {PrimaryMessage} */ { errno }) => (refusal = errno || refusal),
  );
  process.on('uncaughtExceptionMonitor', (/** @type {NodeJS.ErrnoException} */ error) => {
    const refused =
      refusal !== 0 && error?.errno === refusal && (error.syscall === 'bind' || error.syscall === 'listen');
    if (refused && process.listenerCount('uncaughtException') === 0) process.exit(1);
  });
}

/** @param {string} name */
function takeVariable(name) {
  const value = process.env[name];
  delete process.env[name];
  return value;
}

/** Node asks the primary for every shared socket through this one function. */
function watchSharedSockets() {
  const getServer = Reflect.get(cluster, '_getServer');
  /** @param {any} owner @param {any} query @param {Function} done */
  function ask(owner, query, done) {
    if (owner.maxConnections > 0) query.brood_limited = true;
    const answered = require('./dispatch.cjs').declareKind(owner, query);
    getServer.call(cluster, owner, query, (/** @type {number} */ errno, /** @type {any} */ handle) => {
      answered();
      if (!errno && query.addressType === -1) require('./socket_files.cjs').keepSocketFile(query.address);
      if (!errno && typeof query.addressType === 'string') require('./datagrams.cjs').share(owner, handle);
      done(errno, handle);
    });
  }
  Reflect.set(cluster, '_getServer', (/** @type {unknown[]} */ ...args) => {
    process.channel?.ref();
    // `maxConnections` is often set on what `listen` returns.
    process.nextTick(ask, ...args);
  });
}

/** @param {any} request @param {any} output */
function takeProfile(request, output) {
  const done = (/** @type {Error | void} */ error) =>
    tellPrimary({ cmd: 'NODE_BROOD_PROFILED', id: request.id, error: error ? error.message : undefined });
  require('./profile.cjs').profile(request, output).then(done, done);
}

function start() {
  const datagrams = require('./datagrams.cjs');
  const { drain, drainReport } = require('./drain.cjs');
  const sessions = require('./http2.cjs');
  const { trackServers } = require('./servers.cjs');
  const { keepSocketFile } = require('./socket_files.cjs');
  const traffic = require('./traffic.cjs');

  const nodeOptions = takeVariable('BROOD_NODE_OPTIONS');
  if (nodeOptions) process.env.NODE_OPTIONS = nodeOptions;
  else delete process.env.NODE_OPTIONS;
  for (const file of JSON.parse(takeVariable('BROOD_SOCKET_PATHS') ?? '[]')) keepSocketFile(file);

  trackServers();
  traffic.countRequests();
  exitQuietlyIfRefused();
  // Output to a pipe would otherwise queue without limit, and be lost when the app exits or crashes.
  for (const stream of [process.stdout, process.stderr]) Reflect.get(stream, '_handle')?.setBlocking?.(true);

  const isJob = takeVariable('BROOD_JOB');
  if (cluster.isWorker) {
    watchSharedSockets();
    require('./log4js.cjs').letLog4jsWrite();
    // Its channel would keep a worker alive when it has nothing left to do.
    if (isJob) process.channel?.unref();
  } else {
    require('./fork_mode.cjs').holdPortsInSupervisor(tellPrimary);
  }

  const report = () => tellPrimary({ cmd: 'NODE_BROOD_REPORT', body: { ...traffic.report(), ...drainReport() } });
  /** @type {NodeJS.EventEmitter} */ (process).prependListener(
    'internalMessage',
    (/** @type {PrimaryMessage} */ { cmd, body }, /** @type {unknown} */ handle) => {
      if (cmd === 'NODE_BROOD_PROFILE') takeProfile(body, handle);
      if (cmd === 'NODE_BROOD_DISPATCH') require('./dispatch.cjs').openChannel(body, handle);
      if (cmd === 'NODE_BROOD_DRAIN') drain(body, report);
      if (cmd !== 'NODE_BROOD_POLL') return;
      traffic.follow(body);
      datagrams.setReading(body.reads_datagrams);
      if (body.gives_up_clients) sessions.sendAllAway();
      report();
    },
  );
  tellPrimary({ cmd: 'NODE_BROOD_PRELOADED', heap_limit: require('node:v8').getHeapStatistics().heap_size_limit });
}

// The app's threads load this file too, and by then the variable is gone.
if (process.channel && 'BROOD_NODE_OPTIONS' in process.env) start();
