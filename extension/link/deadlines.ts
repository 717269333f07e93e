// How long the supervisor is waited for.

/** A supervisor that works is never silent for this long. Tests shorten it, here and in `src/ipc/silence.rs`. */
export const silenceSeconds = (): number => Number(process.env.OFFSHOOT_SILENCE_SECONDS) || 15;
/** For every request but a wait and a landing. Git can take minutes over a large repository. */
export const REPLY_SECONDS = 600;

export const hangs = (sessionId: string): Error =>
  new Error(
    "Offshoot's supervisor does not answer. What was asked may still take effect. If it stays so, kill the process " +
      `\`offshoot supervise --parent ${sessionId}\`: its runs then fail, and can be resumed.`,
  );

/** Counts ticks, so that the time in which this Pi was paused or busy is left out. Returns a way to call it off. */
export function afterSeconds(seconds: number, expire: () => void): () => void {
  let left = seconds;
  const timer = setInterval(() => {
    if (--left > 0) return;
    clearInterval(timer);
    expire();
  }, 1000).unref();
  return () => clearInterval(timer);
}
