import { EventEmitter } from 'node:events';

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
  /** Adds to a whole number, or to 0, and gives the sum. `ttl` applies only if this makes the key. */
  incr(key: string, by?: number, options?: WriteOptions): Promise<number>;
  /** Sets the key only if it holds `expected`, and says whether it did. Undefined, as either value, stands for no key. */
  compareAndSet(key: string, expected: unknown, desired: unknown, options?: WriteOptions): Promise<boolean>;
  /** The keys that begin with `prefix`, sorted by their bytes. */
  list(prefix?: string): Promise<string[]>;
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

/** For express-session: `session({ store: new SessionStore(), secret })`. */
export class SessionStore extends EventEmitter {
  /** `prefix` is "session:" by default. `ttl` is for a cookie that has no expiry, and is a day by default. */
  constructor(options?: { prefix?: string; ttl?: number });
  get(id: string, done: (error: any, session?: any) => void): void;
  set(id: string, session: object, done?: (error?: any) => void): void;
  touch(id: string, session: object, done?: (error?: any) => void): void;
  destroy(id: string, done?: (error?: any) => void): void;
  all(done: (error: any, sessions?: any[]) => void): void;
  length(done: (error: any, length?: number) => void): void;
  clear(done?: (error?: any) => void): void;
  // These come from express-session.
  regenerate(request: any, done: (error?: any) => void): void;
  load(id: string, done: (error: any, session?: any) => void): void;
  createSession(request: any, session: any): any;
}
