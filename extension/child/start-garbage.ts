// A start leaves garbage that V8 keeps for as long as memory is plentiful: some 20 MB if Pi had to compile this code.
const QUIET_MS = 1000;

async function collect(): Promise<void> {
  const { Session } = await import("node:inspector/promises");
  // A session inside this process, which opens no port.
  const session = new Session();
  session.connect();
  await session.post("HeapProfiler.collectGarbage");
  // Node deadlocks if a session ends inside the collection's own callback.
  setImmediate(() => session.disconnect());
}

/** Returns a function to call as each run starts. The one collection takes 0.1 s, so it waits for a pause in those. */
export function collectWhenQuiet(): () => void {
  let timer: NodeJS.Timeout | undefined;
  let isDone = false;
  const onQuiet = () => {
    isDone = true;
    // Not every runtime has an inspector, and nothing but memory depends on it.
    collect().catch(() => {});
  };
  return () => {
    clearTimeout(timer);
    if (!isDone) timer = setTimeout(onQuiet, QUIET_MS).unref();
  };
}
