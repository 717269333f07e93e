//! The file that says what git work has been done for an agent, in every released format.

use super::earlier_workspace::Earlier;
use super::review;
use crate::change::facts::Facts;
use crate::change::ledger::Event;
use crate::change::record::WorkspaceRecord;
use crate::change::standing::standing;
use crate::model::{Agent, FORMAT, Standing, WorktreePlan};
use crate::os::files;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::Path;

pub const FILE: &str = "workspace.json";
/// Beside it while a landing is being written: what it becomes if the landing completes.
pub const DRAFT: &str = "workspace.landing.json";

pub fn save(folder: &Path, record: &WorkspaceRecord) -> Result<()> {
    files::write(&folder.join(FILE), &serde_json::to_vec(record)?)
}

pub enum StoredWorkspace {
    Present(Box<WorkspaceRecord>),
    Earlier(Box<Earlier>),
}

pub fn read_as_stored(agent: &Agent, plan: &WorktreePlan) -> Result<StoredWorkspace> {
    let file = agent.folder.join(FILE);
    let json =
        files::absent_is_fine(std::fs::read(&file)).with_context(|| format!("Cannot read {}", file.display()))?;
    let Some(json) = json else {
        let new = WorkspaceRecord { format: FORMAT, branch: plan.branch.clone(), ..WorkspaceRecord::default() };
        let earlier = Earlier::without_file(agent, plan)?.map(Box::new);
        return Ok(earlier.map_or(StoredWorkspace::Present(Box::new(new)), StoredWorkspace::Earlier));
    };
    let damaged = || format!("{} is damaged", file.display());
    let stored: Value = serde_json::from_slice(&json).with_context(damaged)?;
    let format = stored["format"].as_u64().unwrap_or_default();
    ensure!(format <= FORMAT.into(), "A newer Offshoot wrote {}. Update Offshoot to open it", file.display());
    let parsed = match format == u64::from(FORMAT) {
        true => serde_json::from_value(stored).map(StoredWorkspace::Present),
        false => Earlier::parse(stored, agent).map(Box::new).map(StoredWorkspace::Earlier),
    };
    parsed.with_context(damaged)
}

/// A record of an earlier format keeps that number until `workspace/load.rs` has seen to its worktree.
pub fn read(agent: &Agent, plan: &WorktreePlan) -> Result<WorkspaceRecord> {
    let mut record = match read_as_stored(agent, plan)? {
        StoredWorkspace::Present(record) => *record,
        StoredWorkspace::Earlier(earlier) => earlier.into_record(agent),
    };
    record.ledger.apply(Event::Marked(review::left_out(&agent.folder)?));
    Ok(record)
}

/// How the agent's changes stand by what is stored. It runs no git.
pub fn stored_standing(agent: &Agent) -> Result<Option<Standing>> {
    let Some(plan) = &agent.spec.worktree else { return Ok(None) };
    Ok(standing_of(agent, &read(agent, plan)?, !agent.is_active() && agent.worktree_path().exists()))
}

/// `may_hold_more` is for a worktree in which no run is under way. What was not captured there counts as changes.
pub fn standing_of(agent: &Agent, record: &WorkspaceRecord, may_hold_more: bool) -> Option<Standing> {
    if record.is_uncaptured && may_hold_more {
        return Some(Standing::default());
    }
    standing(&record.ledger, &Facts { has_check: agent.spec.check.is_some(), ..Facts::default() })
}
