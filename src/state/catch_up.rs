//! A record can be behind its parent's session: a full disk refuses an outcome, and Pi is given the result all the same.

use crate::model::{Agent, Cause, End, Note, Run, RunId};
use crate::protocol::ResultCard;
use std::collections::BTreeMap;

/// Gives a run the outcome that its parent was told. Returns the runs that only lack an acknowledgement.
pub fn catch_up(agent: &mut Agent, told: &BTreeMap<RunId, ResultCard>) -> Vec<RunId> {
    let run = agent.run_mut();
    if let (None, Some(card)) = (&run.end, told.get(&run.id)) {
        end_as_told(run, card);
    }
    agent
        .runs
        .iter()
        .filter(|run| run.is_undelivered() && told.contains_key(&run.id))
        .map(|run| run.id.clone())
        .collect()
}

fn end_as_told(run: &mut Run, card: &ResultCard) {
    let at = run.started_at.unwrap_or(run.queued_at) + card.duration_ms;
    let cause = card.cause.clone().map(|text| Cause::Unknown { text });
    let (preview, question) = (card.answer.clone(), card.question.clone());
    run.end = Some(End { outcome: card.outcome, wake: false, preview, question, ..End::new(at, cause) });
    run.check = card.check.clone();
    run.notes = card.notes.iter().cloned().map(Note::Text).collect();
    run.usage.cost.total = card.cost;
}
