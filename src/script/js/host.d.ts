/** What script_worker.cpp gives the runtime. */
interface Host {
  /** Makes a CommonJS module's function. */
  compile(source: string, file: string): Function;
  readFile(path: string): string;
  /** The real path, if it is a file. */
  findFile(path: string): string | undefined;

  /** The next message: itself if it is a string or a number, and otherwise a frame, good until the next call. */
  receive(): string | number | Uint8Array | undefined;
  post(message: string | number | Uint8Array, frameSize?: number): void;
  /** The string whose tag is at that offset. */
  readText(frame: Uint8Array, offset: number): string;
  /** Writes its UTF-16 there. */
  writeText(text: string, frame: Uint8Array, offset: number): void;
  listen(listening: boolean): void;
  refPort(referenced: boolean): void;
  closePort(): void;

  /** These two have the runtime's `fire` called with the id. */
  startTimer(id: number, milliseconds: number, repeats: boolean): void;
  setImmediate(id: number): void;
  stopTimer(id: number): void;
  refTimer(id: number, referenced: boolean): void;
  runPromiseJobs(): void;
  scheduleTicks(): void;
  now(): number;

  print(descriptor: 1 | 2, text: string): void;
  /** JSON: an array of NAME=value. */
  environment(): string;
  getEnv(name: string): string | undefined;
  setEnv(name: string, value: string): void;
  unsetEnv(name: string): void;
  setExitCode(code: number): void;
  /** These two end the worker. The engine stops the code that is running a moment later. */
  exit(): void;
  fail(detailsAsJson: string): void;
}
