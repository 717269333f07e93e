//! How long a supervisor may say nothing before its clients take it for hung.

use std::time::Duration;

const SECONDS: u64 = 15;

/// Tests shorten it, so that they need not wait it out. `extension/link/deadlines.ts` reads the same variable.
pub fn longest_silence() -> Duration {
    let given = std::env::var("OFFSHOOT_SILENCE_SECONDS").ok().and_then(|seconds| seconds.parse().ok());
    Duration::from_secs(given.unwrap_or(SECONDS))
}
