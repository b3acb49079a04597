export * from 'node:child_process';

// TypeScript cannot copy a function's overloads with other options, so these are added to Node's own type.
declare module 'child_process' {
  interface ProcessEnvOptions {
    /**
     * Only for `brood/child_process`. The child leads its own process group, `kill` reaches all of its descendants, and
     * none of the group outlives it. Unless it is `detached`, the group dies with this process.
     */
    killTree?: boolean | undefined;
    /** Only for `brood/child_process`. The child gets SIGKILL when this process ends, however it ends. */
    dieWithParent?: boolean | undefined;
  }
}
