//! Time that passes only while this process runs.

use crate::model::Millis;
use std::cell::Cell;
use std::time::{Duration, Instant};

/// The clock has to be read at least this often.
pub const BEAT: Duration = Duration::from_millis(500);
/// A longer gap between two readings is a pause: a SIGSTOP, a frozen container, or a sleep that the system counts.
const LONGEST_GAP: Duration = Duration::from_secs(1);

pub struct WakingClock {
    last_read: Cell<Instant>,
    elapsed: Cell<Duration>,
}

impl WakingClock {
    pub fn start() -> WakingClock {
        WakingClock { last_read: Cell::new(Instant::now()), elapsed: Cell::default() }
    }

    pub fn now(&self) -> Millis {
        self.at(Instant::now())
    }

    fn at(&self, instant: Instant) -> Millis {
        let gap = instant - self.last_read.replace(instant);
        // Not nothing, or limits would never run out on a machine that is always this slow.
        self.elapsed.set(self.elapsed.get() + if gap > LONGEST_GAP { BEAT } else { gap });
        self.elapsed.get().as_millis() as Millis
    }
}

/// As `tokio::time::timeout`, without the time in which this process was paused.
pub async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    let mut work = std::pin::pin!(work);
    for _ in 0..limit.div_duration_f32(BEAT).ceil() as u32 {
        if let Ok(outcome) = tokio::time::timeout(BEAT, &mut work).await {
            return Some(outcome);
        }
    }
    None
}

#[test]
fn a_pause_counts_as_one_beat() {
    let clock = WakingClock::start();
    let start = clock.last_read.get();
    let readings = [300, 900, 3_600_900, 3_601_000].map(|millis| clock.at(start + Duration::from_millis(millis)));
    assert_eq!(readings, [300, 900, 1400, 1500]);
}
