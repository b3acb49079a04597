export interface AdapterOptions {
  /** Begins the names of its topics, to keep two servers of one app apart. By default, "socket.io". */
  prefix?: string;
  /**
   * Milliseconds between signs of life, and after which a silent worker is no longer waited for. By default 5,000 and
   * 10,000.
   */
  heartbeatInterval?: number;
  heartbeatTimeout?: number;
}

/** `new Server(http, { adapter: createAdapter() })` has broadcasts, rooms and acknowledgements reach every worker. */
export function createAdapter(options?: AdapterOptions): any;
