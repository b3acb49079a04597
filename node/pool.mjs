import Pool from './pool.cjs';

export default Pool;
export { Pool, Pool as Piscina };
export const {
  ArrayTaskQueue,
  FixedQueue,
  isWorkerThread,
  move,
  queueOptionsSymbol,
  transferableSymbol,
  valueSymbol,
  version,
  workerData,
} = Pool;
