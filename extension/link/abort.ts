// Pi's Esc waits for tools and hooks to return, so none may wait long for the supervisor after it.

/** A supervisor that works replies within this, and the reply says more than an error would. */
const GRACE_MS = 1000;
const ABORTED = "Aborted before Offshoot's supervisor answered. The call may still take effect.";

/** `onLate` gets a value that comes after the call was given up. */
export function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal, onLate?: (value: T) => void): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    let deliver: (value: T) => void = resolve;
    const giveUp = () => {
      deliver = (value) => onLate?.(value);
      reject(new Error(ABORTED));
    };
    const startGrace = () => {
      timer = setTimeout(giveUp, GRACE_MS);
    };
    if (signal?.aborted) startGrace();
    signal?.addEventListener("abort", startGrace);
    void work
      .then((value) => deliver(value), reject)
      .finally(() => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", startGrace);
      });
  });
}
