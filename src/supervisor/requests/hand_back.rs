//! What the user did while they had an agent open becomes a run of it: stored, counted and delivered like any other.

use crate::driver::session_file::{self, Exchange};
use crate::model::{Actor, Agent, AgentId, End, Note, ParentKind, Run, RunId, Standing, WorkspaceNote};
use crate::os::{files, job::Job, wall_clock};
use crate::store;
use crate::supervisor::run::PREVIEW_BYTES;
use crate::wording::text;
use crate::workspace::Workspace;
use crate::workspace::close::{self, RunEnd};
use crate::workspace::worktree::trash;
use anyhow::Result;

const SAID_BYTES: usize = 2000;

pub struct Visit {
    pub agent: AgentId,
    /// Absent if the user only looked.
    pub run: Option<Run>,
    pub changes: Option<Standing>,
    pub complaints: Vec<String>,
}

/// Blocks. The agent's Pi has gone.
pub fn collect(agent: &Agent, job: &Job) -> Visit {
    let mut visit =
        Visit { agent: agent.id.clone(), run: None, changes: agent.changes.clone(), complaints: Vec::new() };
    match run_of(agent) {
        Ok(run) => visit.run = run,
        Err(error) => visit.complaints.push(format!("What you did in {} has no result: {error:#}.", agent.name)),
    }
    if agent.spec.worktree.is_none() {
        return visit;
    }
    let still_asks = visit.run.is_none() && agent.run().question().is_some();
    // A visit does not finish a resolve: a conflict that nobody has touched stays one.
    match close(agent, if still_asks { RunEnd::Asked } else { RunEnd::CutShort }, job) {
        Ok(notes) => visit.run.iter_mut().for_each(|run| run.notes.extend(notes.iter().cloned().map(Note::Workspace))),
        Err(error) => visit.complaints.push(format!("The worktree of {} is left as it is: {error:#}.", agent.name)),
    }
    visit.changes = store::workspace::stored_standing(agent).unwrap_or(visit.changes);
    visit
}

fn close(agent: &Agent, end: RunEnd, job: &Job) -> Result<Vec<WorkspaceNote>> {
    let notes = close::close(&mut Workspace::load(agent, job)?, end)?;
    trash::empty(agent)?;
    Ok(notes)
}

fn run_of(agent: &Agent) -> Result<Option<Run>> {
    let since = agent.taken_over_at.unwrap_or_default();
    let Exchange { said, answer, cause, usage, last_at } = session_file::since(&agent.session_file(), since)?;
    let Some(first) = said.first() else { return Ok(None) };
    files::write(&agent.answer_file(agent.runs.len()), answer.as_bytes())?;
    let end = End {
        wake: false,
        // A shell has nowhere to deliver it, and the user has read it.
        acknowledged: ParentKind::of(&agent.parent) != ParentKind::Pi,
        preview: text::clip(answer.trim(), PREVIEW_BYTES),
        answer_bytes: answer.len() as u64,
        ..End::new(last_at.min(wall_clock()), cause)
    };
    Ok(Some(Run {
        id: RunId::random(),
        task: text::clip(first, PREVIEW_BYTES),
        by: Actor::Terminal,
        anchors: agent.run().anchors.clone(),
        queued_at: since,
        started_at: Some(since),
        usage,
        notes: vec![Note::UserTookOver { said: text::one_line(&said.join(" / "), SAID_BYTES) }],
        end: Some(end),
        ..Run::default()
    }))
}
