//! How far a batch is, and its summary.

use crate::cli::outcome::{Counted, Outcome, RunExit};
use crate::cli::output;
use crate::cli::status_line::StatusLine;
use crate::model::ChangesState;
use crate::wording::text;
use std::time::Instant;

const NAMED_ITEMS: usize = 20;

/// A count of items, and the names of the first few.
#[derive(Default)]
pub struct Named {
    pub count: usize,
    first: Vec<String>,
}

impl Named {
    fn add(&mut self, title: &str) {
        self.count += 1;
        if self.count <= NAMED_ITEMS {
            self.first.push(text::one_line(title, 80));
        }
    }

    fn line(&self, label: &str, batch: &str) -> Option<String> {
        let more = match self.count - self.first.len() {
            0 => String::new(),
            more => format!(", and {more} more that `offshoot list {batch}` shows"),
        };
        (self.count > 0).then(|| format!("{label}: {}{more}", self.first.join(", ")))
    }
}

#[derive(Default)]
pub struct Tally {
    done: usize,
    failed: Named,
    /// An item whose changes could not be read has failed too, but another run would not help it.
    pub has_failed_runs: bool,
    stopped: Named,
    /// Their runs have ended well, and `--apply` could not land their changes.
    held: Named,
    asking: Named,
    /// Of those that are done and had a worktree.
    unchanged: Named,
    applied: usize,
    to_apply: usize,
    /// How many had ended before this command.
    pub stored: usize,
    /// Of the whole batch, in earlier commands too.
    pub cost: f64,
    /// When this command first started an item.
    pub working_since: Option<Instant>,
}

impl Tally {
    pub fn count(&mut self, outcome: &Outcome) {
        self.has_failed_runs |= outcome.agent.run().has_failed();
        match Counted::of(&outcome.agent) {
            Counted::Asking => return self.asking.add(&outcome.title()),
            Counted::Stopped => return self.stopped.add(&outcome.title()),
            Counted::Failed => return self.failed.add(&outcome.title()),
            Counted::Done if outcome.run_exit() == RunExit::Failed => return self.held.add(&outcome.title()),
            Counted::Done => self.done += 1,
        }
        match outcome.agent.changes.as_ref().map(|changes| changes.state()) {
            Some(ChangesState::Applied) => self.applied += 1,
            Some(ChangesState::Waiting) => self.to_apply += 1,
            None if outcome.agent.spec.worktree.is_some() => self.unchanged.add(&outcome.title()),
            _ => {}
        }
    }

    pub fn ended(&self) -> usize {
        self.done + self.failed.count + self.stopped.count + self.held.count + self.asking.count
    }

    pub fn run_exit(&self) -> RunExit {
        match (self.failed.count + self.stopped.count + self.held.count, self.asking.count) {
            (1.., _) => RunExit::Failed,
            (0, 1..) => RunExit::Question,
            (0, 0) => RunExit::Done,
        }
    }

    /// `total` is a lower bound until it `is_final`.
    pub fn draw(&self, line: &mut StatusLine, running: usize, (total, is_final): (usize, bool)) {
        let Tally { done, cost, .. } = self;
        let more = if is_final { "" } else { "+" };
        let mut words =
            format!("{done}/{total}{more} done, {running} running, {} failed, ${cost:.2}", self.failed.count);
        let worked = self.ended().saturating_sub(self.stored);
        if let Some(since) = self.working_since.filter(|_| is_final && worked > 0) {
            let left = since.elapsed().mul_f64(total.saturating_sub(self.ended()) as f64 / worked as f64);
            words += &format!(", {} left", output::duration(left.as_millis() as u64));
        }
        line.draw_bar(self.ended(), total, &words);
    }

    pub fn summary(&self, name: &str) -> String {
        let Tally { done, stored, cost, .. } = *self;
        let mut head = format!("{name}: {done} done, {} failed", self.failed.count);
        let others = [
            (self.stopped.count, "stopped"),
            (self.held.count, "held back"),
            (self.asking.count, "waiting for an answer"),
            (self.applied, "applied"),
            (self.to_apply, "to apply"),
        ];
        for (count, words) in others.into_iter().filter(|(count, _)| *count > 0) {
            head += &format!(", {count} {words}");
        }
        head += &format!(", ${cost:.2} in all.");
        if stored > 0 {
            head += &format!(" {stored} came from the store; `offshoot rm {name}` forgets the batch.");
        }
        let named = [
            (&self.failed, "Failed"),
            (&self.stopped, "Stopped"),
            (&self.held, "Held back"),
            (&self.asking, "Asking"),
            (&self.unchanged, "Changed nothing"),
        ];
        let lines = named.into_iter().filter_map(|(items, label)| items.line(label, name));
        std::iter::once(head).chain(lines).collect::<Vec<_>>().join("\n")
    }
}
