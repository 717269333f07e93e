//! Keeps one fault, such as a bad key or a rate limit, from burning through a batch.

/// After this many failures in a row with one cause, items run one at a time.
const SUSPICIOUS: usize = 3;
/// After this many of those have failed too, none starts.
const TRIALS: usize = 3;

#[derive(Default)]
pub struct Brake {
    cause: String,
    streak: usize,
    failed_trials: usize,
}

impl Brake {
    /// An item that starts now is a trial: it waits for the others to end, and runs alone.
    pub fn is_cautious(&self) -> bool {
        self.streak >= SUSPICIOUS
    }

    pub fn has_given_up(&self) -> bool {
        self.failed_trials >= TRIALS
    }

    pub fn succeeded(&mut self) {
        *self = Brake::default();
    }

    pub fn failed(&mut self, cause: String, was_trial: bool) {
        if cause != self.cause {
            *self = Brake { cause, ..Brake::default() };
        }
        self.streak += 1;
        // Running items fail together when a node or the worker is lost, so only trials count against the batch.
        self.failed_trials += usize::from(was_trial && self.streak > SUSPICIOUS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_failures_at_once_slow_a_batch_and_only_failed_trials_stop_it() {
        let mut brake = Brake::default();
        (0..16).for_each(|_| brake.failed("childDied".into(), false));
        assert!(brake.is_cautious() && !brake.has_given_up());
        (0..2).for_each(|_| brake.failed("childDied".into(), true));
        assert!(!brake.has_given_up());
        brake.failed("childDied".into(), true);
        assert!(brake.has_given_up());
        brake.succeeded();
        ["a", "a", "b", "a"].into_iter().for_each(|cause| brake.failed(cause.into(), false));
        assert!(!brake.is_cautious());
    }
}
