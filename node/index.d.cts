import { EventEmitter } from 'node:events';
import Pool = require('./pool.cjs');

export { Pool };

/**
 * Runs a function on a shared pool of threads. It is sent as text, so it must capture nothing; it may `require` and
 * `import`.
 */
export function offload<Args extends unknown[], Result>(
  job: (...args: Args) => Result,
  ...args: Args
): Promise<Awaited<Result>>;

export interface WriteOptions {
  /** How many milliseconds the key lives. By default, for ever. */
  ttl?: number;
}

/**
 * Values by key, shared by the app's workers. A value is anything that `structuredClone` takes. One worker's calls on
 * a key take effect in the order they were made, and a write that has resolved is on disk.
 */
export const store: {
  /** Undefined if there is no such key. */
  get<T = any>(key: string): Promise<T | undefined>;
  /** Replaces the value and its expiry. */
  set(key: string, value: unknown, options?: WriteOptions): Promise<void>;
  /** Says whether there was such a key. */
  del(key: string): Promise<boolean>;
  /** Gives the key this many milliseconds from now, or with `null` for ever. Says whether there was such a key. */
  expire(key: string, ttl: number | null): Promise<boolean>;
  /** The milliseconds that the key has left: `Infinity` if it lives for ever, and undefined if there is no such key. */
  ttl(key: string): Promise<number | undefined>;
  /** Adds to a whole number, or to 0, and gives the sum. `ttl` applies only if this makes the key. */
  incr(key: string, by?: number, options?: WriteOptions): Promise<number>;
  /**
   * Sets the key only if it holds `expected`, and says whether it did. Undefined, as either value, stands for no key.
   */
  compareAndSet(key: string, expected: unknown, desired: unknown, options?: WriteOptions): Promise<boolean>;
  /** The keys that begin with `prefix`, sorted by their bytes. */
  list(prefix?: string): Promise<string[]>;
  /** The same keys, fetched a page at a time. On Redis they come in any order, and some may come twice. */
  scan(prefix?: string): AsyncGenerator<string, void>;
};

export interface SubscribeOptions {
  /** Called where messages were missed, with their number if it is known. By default, a process warning. */
  onGap?(missed: number | undefined): unknown;
}

/** Messages by topic, for every subscriber in the app, the sender included. Each sender's arrive in order. */
export const bus: {
  publish(topic: string, value: unknown): Promise<void>;
  /** The listener hears all that is published after this has resolved, until the function that it gives is called. */
  subscribe<T = any>(topic: string, listener: (value: T) => unknown, options?: SubscribeOptions): Promise<() => void>;
};

/** For express-session or @fastify/session: `session({ store: new SessionStore(), secret })`. */
export class SessionStore extends EventEmitter {
  /** `prefix` is "session:" by default. `ttl` is for a cookie that has no expiry, and is a day by default. */
  constructor(options?: { prefix?: string; ttl?: number });
  get(id: string, done: (error: any, session?: any) => void): void;
  set(id: string, session: object, done?: (error?: any) => void): void;
  compareAndSet(id: string, generation: string, session: object, done?: (error?: any) => void): void;
  touch(id: string, session: object, done?: (error?: any) => void): void;
  destroy(id: string, done?: (error?: any) => void): void;
  all(done: (error: any, sessions?: any[]) => void): void;
  length(done: (error: any, length?: number) => void): void;
  clear(done?: (error?: any) => void): void;
  // Only express-session calls these, which are its own.
  regenerate(request: any, done: (error?: any) => void): void;
  load(id: string, done: (error: any, session?: any) => void): void;
  createSession(request: any, session: any): any;
}

/** For express-rate-limit: `rateLimit({ limit: 100, store: new RateLimitStore() })`. */
export class RateLimitStore {
  /**
   * Limiters with one `prefix` share their counts. By default each has its own, from its window, its limit and its
   * place among its like.
   */
  constructor(options?: { prefix?: string });
  prefix?: string;
  localKeys: boolean;
  init(options: { windowMs: number; limit?: unknown }): void;
  get(client: string): Promise<{ totalHits: number; resetTime: Date } | undefined>;
  increment(client: string): Promise<{ totalHits: number; resetTime: Date }>;
  decrement(client: string): Promise<void>;
  resetKey(client: string): Promise<void>;
  resetAll(): Promise<void>;
}

export interface QueueOptions {
  /** A redis:// URL. By default, the app's store. */
  url?: string;
  /** Programs that give one name share their queues. By default, the name of the app under `brood cluster`. */
  app?: string;
  /** Milliseconds that a call waits for a Redis that is away or silent. By default, 5,000. */
  timeout?: number;
}

export interface ConsumeOptions {
  /** How many jobs to hold at once. By default, as many as the pool can run. */
  concurrency?: number;
  /** A job that has failed or lost its consumer this often is set aside. By default, 3. */
  attempts?: number;
  /**
   * Milliseconds of silence after which a consumer's jobs are taken over. Give all consumers the same. By default,
   * 30,000.
   */
  deadAfter?: number;
  /** Milliseconds for one attempt. By default, the pool's. */
  timeout?: number;
  /** Aborting takes no more jobs, and lets those that run finish. */
  signal?: AbortSignal;
}

export interface FailedJob {
  id: string;
  name: string;
  args: any[];
  error: string;
  attempts: number;
}

/**
 * Runs a pool's jobs through Redis, on consumers anywhere, Node or C++. Each runs at least once, so it must bear
 * running twice.
 */
export class Queue {
  constructor(name: string, options?: QueueOptions);
  /** The job's result, or the error of its last attempt. It waits for a consumer for as long as that takes. */
  run<Result = any>(value: unknown, options?: { name?: string }): Promise<Result>;
  call<Result = any>(name: string, ...args: unknown[]): Promise<Result>;
  /** Takes jobs and runs them in the pool, until its signal aborts. It rejects if Redis cannot be reached at first. */
  consume(pool: Pool, options?: ConsumeOptions): Promise<void>;
  /** The jobs that were set aside, oldest first. They stay until they are discarded. */
  failed(): Promise<FailedJob[]>;
  discard(id: string): Promise<boolean>;
  /** Rejects every call that is under way. Their jobs stay in the queue. An idle queue need not be closed. */
  close(): void;
}
