//! How a run ended, for Pi's other extensions. Reading that is no delivery: the result stays on offer.

use crate::model::{Cause, Run};
use crate::protocol::{RunEnding, RunReport, request};
use crate::state::Ticket;
use crate::store;
use crate::supervisor::Supervisor;
use crate::wording::{Reader, cause, check};
use anyhow::{Context, Result};

/// Far more than a model writes, and well within a frame.
const ANSWER_BYTES: u64 = 4 << 20;

/// Callers take a run that was stopped for one that is done with, so neither a limit nor a quit counts as that.
fn ending_of(run: &Run) -> RunEnding {
    match run.cause() {
        Some(Cause::StoppedByModel | Cause::StoppedByUser) => RunEnding::Stopped,
        Some(cause) if cause.is_limit() || cause.is_requested() => RunEnding::Aborted,
        _ if run.has_failed() => RunEnding::Error,
        _ if run.question().is_some() => RunEnding::Question,
        _ => RunEnding::Completed,
    }
}

impl Supervisor {
    pub fn report(&mut self, ticket: Ticket, call: request::Report) -> Result<()> {
        let agent = self.state.accepted(call.run.as_str()).context("The agent has been removed.")?;
        let index = agent.runs.iter().position(|run| run.id == call.run).context("There is no such run.")?;
        let run = &agent.runs[index];
        let end = run.end.as_ref().context("The run has not ended.")?;
        let failed_check = run.check.as_ref().filter(|_| run.has_failed()).map(check::describe);
        let report = RunReport {
            ending: ending_of(run),
            answer: String::new(),
            error: cause::describe(agent, end, Some(Reader::Pi)).or(failed_check),
            duration_ms: run.duration(end.at),
        };
        let agent = agent.clone();
        let read = move || store::read_answer(&agent, index, ANSWER_BYTES).map(|answer| RunReport { answer, ..report });
        self.in_thread(read, move |this, report| this.reply::<request::Report>(ticket, report));
        Ok(())
    }
}
