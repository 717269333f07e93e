//! How far a batch is.

use crate::cli::outcome::Verdict;
use crate::cli::output;
use std::time::Instant;

const BAR_WIDTH: usize = 16;

#[derive(Default)]
pub struct Tally {
    pub done: usize,
    pub failed: usize,
    pub asking: usize,
    /// Of all those, how many had ended before this command.
    pub stored: usize,
    /// When the first item that was not in the store was taken up.
    pub working_since: Option<Instant>,
}

impl Tally {
    pub fn count(&mut self, verdict: Verdict) {
        match verdict {
            Verdict::Done => self.done += 1,
            Verdict::Question => self.asking += 1,
            Verdict::Failed => self.failed += 1,
        }
    }

    pub fn ended(&self) -> usize {
        self.done + self.failed + self.asking
    }

    pub fn verdict(&self) -> Verdict {
        match self {
            Tally { failed: 1.., .. } => Verdict::Failed,
            Tally { asking: 1.., .. } => Verdict::Question,
            _ => Verdict::Done,
        }
    }

    /// `total` is a lower bound until it `is_final`.
    pub fn bar(&self, running: usize, spent: f64, (total, is_final): (usize, bool)) -> String {
        let Tally { done, failed, .. } = self;
        let filled = (BAR_WIDTH * self.ended() / total.max(1)).min(BAR_WIDTH);
        let bar = "█".repeat(filled) + &"░".repeat(BAR_WIDTH - filled);
        let more = if is_final { "" } else { "+" };
        let mut line = format!("{bar} {done}/{total}{more} done, {running} running, {failed} failed, ${spent:.2}");
        let worked = self.ended() - self.stored;
        if let Some(since) = self.working_since.filter(|_| is_final && worked > 0) {
            let left = since.elapsed().mul_f64(total.saturating_sub(self.ended()) as f64 / worked as f64);
            line += &format!(", {} left", output::duration(left.as_millis() as u64));
        }
        line
    }

    pub fn summary(&self, name: &str, spent: f64) -> String {
        let Tally { done, failed, asking, stored, .. } = *self;
        let mut text = format!("{name}: {done} done, {failed} failed");
        if asking > 0 {
            text += &format!(", {asking} waiting for an answer");
        }
        text += &format!(", ${spent:.2} in all.");
        if stored > 0 {
            text += &format!(" {stored} came from the store; `offshoot rm {name}` forgets the batch.");
        }
        text
    }
}
