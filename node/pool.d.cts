import { EventEmitter } from 'node:events';
import { ResourceLimits, TransferListItem, Worker, WorkerOptions } from 'node:worker_threads';

/**
 * Runs a module's functions on threads. Its names are piscina's. A value arrives as `structuredClone` would have given
 * it at the time of the call. Its events are `message`, `error`, `needsDrain`, `drain`, `workerCreate`, `workerDestroy`
 * and `close`.
 */
declare class Pool<T = any, R = any> extends EventEmitter {
  constructor(options?: Pool.Options);
  /**
   * A pool of processes of a C++ program, whose jobs are its `BROOD_JOB` functions. `argv` and `env` are the program's.
   */
  static ofProgram<T = any, R = any>(program: string | URL, options?: Pool.Options): Pool<T, R>;

  /** Calls a job with one argument. */
  run(value: T, options?: Pool.RunOptions): Promise<R>;
  /** Calls a job by name, with any number of arguments. */
  call<Result = R>(name: string, ...args: unknown[]): Promise<Result>;
  /**
   * Runs a job for each item. `for await` gives the results in order, in bounded memory, and `await` gives them all.
   */
  map(
    items: Iterable<T> | AsyncIterable<T>,
    options?: Pool.MapOptions,
  ): AsyncGenerator<R> & Pick<Promise<R[]>, 'then' | 'catch'>;

  /** Takes no more jobs, lets the others finish, and ends the threads. With `force`, jobs that have not begun fail. */
  close(options?: { force?: boolean }): Promise<void>;
  /** Fails every job, and ends the threads. */
  destroy(): Promise<void>;
  [Symbol.dispose](): void;
  [Symbol.asyncDispose](): Promise<void>;

  readonly options: Pool.ResolvedOptions;
  readonly minThreads: number;
  readonly maxThreads: number;
  readonly threads: Worker[];
  readonly idleThreads: number;
  /** Jobs that have no thread yet. */
  readonly queueSize: number;
  /** Whether a new job would have to wait. */
  readonly needsDrain: boolean;
  /** Jobs that have settled. */
  readonly completed: number;
  /** Milliseconds since it was made. */
  readonly duration: number;
  /** The share of `maxThreads` times `duration` that jobs have taken. */
  readonly utilization: number;
  readonly histogram: Pool.Histogram;
  readonly runTime: Pool.HistogramSummary;
  readonly waitTime: Pool.HistogramSummary;

  /** Marks a job's value or result to be transferred, not copied. */
  static move<Value extends object>(value: Value): Value;
  static readonly isWorkerThread: boolean;
  static readonly workerData: any;
  static readonly version: string;
  static readonly transferableSymbol: unique symbol;
  static readonly valueSymbol: unique symbol;
  static readonly queueOptionsSymbol: unique symbol;
  static readonly FixedQueue: new () => Pool.TaskQueue;
  static readonly ArrayTaskQueue: new () => Pool.TaskQueue;
}

declare namespace Pool {
  export { Pool, Pool as Piscina, Pool as default };

  export interface Options extends Pick<
    WorkerOptions,
    'argv' | 'execArgv' | 'env' | 'workerData' | 'trackUnmanagedFds'
  > {
    /** The module, CommonJS or ES, as a path or a file URL. */
    filename?: string | URL | null;
    /** The export to call. By default, the default one. */
    name?: string;
    /** By default, half of the default `maxThreads`, and at least 1. */
    minThreads?: number;
    /** By default, the number of cores, divided among the workers of `brood cluster`. */
    maxThreads?: number;
    /** Milliseconds after which an idle thread above `minThreads` is ended. By default, 10,000. */
    idleTimeout?: number;
    /**
     * Past this many waiting jobs, `run` rejects. `'auto'` is the square of `maxThreads`. By default there is no limit.
     */
    maxQueue?: number | 'auto';
    /** For jobs that wait on I/O. Those that share a thread fail together if it is ended. By default, 1. */
    concurrentTasksPerWorker?: number;
    resourceLimits?: ResourceLimits;
    /** For every job. */
    timeout?: number;
    /** Milliseconds that `close` waits for jobs. By default, 30,000. */
    closeTimeout?: number;
    /** Classes that a job may throw and that no loaded CommonJS module exports, so that `instanceof` holds for them. */
    errorClasses?: Function[];
    niceIncrement?: number;
    recordTiming?: boolean;
    workerHistogram?: boolean;
    /** Decides the order of waiting jobs. */
    taskQueue?: TaskQueue;
    /** Chooses each job's thread, or null to let it wait. */
    loadBalancer?: (task: PiscinaTask, workers: PiscinaWorker[]) => PiscinaWorker | null;
    /** These two are accepted, and change nothing. */
    atomics?: 'sync' | 'async' | 'disabled';
    stricterFIFO?: boolean;
  }

  type Defaulted =
    | 'name'
    | 'minThreads'
    | 'maxThreads'
    | 'idleTimeout'
    | 'concurrentTasksPerWorker'
    | 'timeout'
    | 'closeTimeout'
    | 'niceIncrement'
    | 'recordTiming'
    | 'workerHistogram';
  export type ResolvedOptions = Options &
    Required<Pick<Options, Defaulted>> & { filename: string | null; maxQueue: number };

  export interface RunOptions {
    name?: string | null;
    filename?: string | URL | null;
    transferList?: readonly TransferListItem[];
    /** Aborting a job that has begun ends its thread. */
    signal?: AbortSignal | EventEmitter | null;
    /** Milliseconds from the job's start, after which its thread is ended. */
    timeout?: number;
  }

  export interface MapOptions extends Omit<RunOptions, 'transferList'> {
    /** How many items may be taken ahead of the reader. By default 256, or four for each thread if that is more. */
    window?: number;
  }

  export interface PiscinaTask {
    readonly taskId: number;
    readonly filename: string | null;
    readonly name: string;
    readonly created: number;
    readonly isAbortable: boolean;
    readonly [Pool.queueOptionsSymbol]: any;
  }

  export interface PiscinaWorker {
    readonly id: number;
    readonly currentUsage: number;
    readonly isRunningAbortableTask: boolean;
    readonly histogram: HistogramSummary | null;
    readonly terminating: boolean;
    readonly destroyed: boolean;
  }

  export interface TaskQueue<Task = PiscinaTask> {
    readonly size: number;
    push(task: Task): void;
    shift(): Task | null;
    remove(task: Task): void;
  }

  type Percentile =
    `p${'0_001' | '0_01' | '0_1' | 1 | '2_5' | 10 | 25 | 50 | 75 | 90 | '97_5' | 99 | '99_9' | '99_99' | '99_999'}`;
  /** In milliseconds. */
  export type HistogramSummary = Record<'average' | 'mean' | 'stddev' | 'min' | 'max' | Percentile, number>;

  export interface Histogram {
    readonly runTime: HistogramSummary;
    readonly waitTime: HistogramSummary;
    resetRunTime(): void;
    resetWaitTime(): void;
  }
}

export = Pool;
