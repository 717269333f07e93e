//! The file that says what git work has been done for an agent, in every released format.

use super::WORKTREE_BASE;
use crate::model::{
    Agent, Applied, ByRepository, Caveat, ChangeSet, ChangesBrief, ChangesState, Check, CommitId, Current, FORMAT,
    Millis, Obstacle, Pair, Proof, Stage, Target, TreeId, TreeVerdict, WorkspaceRecord, WorktreePlan,
};
use crate::os::files;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub const FILE: &str = "workspace.json";
/// Beside it while a landing is being written: what it becomes if the landing completes.
pub const DRAFT: &str = "workspace.landing.json";

pub fn save(folder: &Path, record: &WorkspaceRecord) -> Result<()> {
    files::write(&folder.join(FILE), &serde_json::to_vec(record)?)
}

fn text_of(file: &Path) -> Result<Option<String>> {
    files::absent_is_fine(std::fs::read_to_string(file)).with_context(|| format!("Cannot read {}", file.display()))
}

/// A record of an earlier format keeps that number until `workspace/load.rs` has seen to its worktree.
pub fn read(agent: &Agent, plan: &WorktreePlan) -> Result<WorkspaceRecord> {
    let file = agent.folder.join(FILE);
    let Some(json) = text_of(&file)? else { return without_file(agent, plan) };
    let parse = || -> serde_json::Result<WorkspaceRecord> {
        let stored: Value = serde_json::from_str(&json)?;
        if stored.get("format").is_some() { serde_json::from_value(stored) } else { from_format_2(stored, agent) }
    };
    let record = parse().with_context(|| format!("{} is damaged", file.display()))?;
    ensure!(record.format <= FORMAT, "A newer Offshoot wrote {}. Update Offshoot to open it", file.display());
    Ok(record)
}

/// Format 1 stored only the commit that the branch was made from.
fn without_file(agent: &Agent, plan: &WorktreePlan) -> Result<WorkspaceRecord> {
    let new = WorkspaceRecord { format: FORMAT, branch: plan.branch.clone(), ..WorkspaceRecord::default() };
    let has_worktree = agent.worktree_path().exists();
    // A worktree with neither file is not taken for one that is half made, which would be deleted.
    let base = text_of(&agent.folder.join(WORKTREE_BASE))?.or_else(|| has_worktree.then(|| plan.head.to_string()));
    let Some(base) = base else { return Ok(new) };
    let starts = [(PathBuf::new(), CommitId::new(base.trim()))].into();
    Ok(WorkspaceRecord { format: 1, starts, stage: Stage::Ready(0), is_uncaptured: has_worktree, ..new })
}

/// Format 2 had one reading of the changes in place of a history, and one verdict.
fn from_format_2(mut stored: Value, agent: &Agent) -> serde_json::Result<WorkspaceRecord> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Changes {
        state: ChangesState,
        landed_at: Millis,
        #[serde(flatten)]
        set: ChangeSet,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Checked {
        has_passed: bool,
        trees: ByRepository<TreeId>,
    }
    let mut take = |key| stored.get_mut(key).map(Value::take).unwrap_or_default();
    let changes: Option<Changes> = serde_json::from_value(take("changes"))?;
    let checked: Option<Checked> = serde_json::from_value(take("checked"))?;
    let applied: Option<ByRepository<Pair>> = serde_json::from_value(take("applied"))?;
    let mut record = WorkspaceRecord { format: 2, ..serde_json::from_value(stored)? };
    if let Some(Checked { has_passed, trees }) = checked {
        let known = agent.runs.iter().rev().filter_map(|run| run.check.clone()).find(|one| one.passed == has_passed);
        let command = agent.spec.check.clone().unwrap_or_default();
        let check = known.unwrap_or(Check { command, passed: has_passed, attempts: 1, ..Check::default() });
        record.verdicts.push(TreeVerdict { trees, check });
    }
    if let Some(Changes { state, landed_at, set }) = changes {
        let trees = record.verdicts.first().map(|verdict| verdict.trees.clone()).unwrap_or_default();
        record.history.push(ChangeSet { trees, run: agent.runs.len().saturating_sub(1), ..set });
        record.current = Some(Current { set: 0, state, landed_at, held: None });
    }
    let set = (record.state() == Some(ChangesState::Applied)).then_some(0);
    record.applied = applied.map(|files| Applied {
        set,
        files,
        at: record.current.as_ref().map_or(0, |current| current.landed_at),
        ..Applied::default()
    });
    Ok(record)
}

/// Format 2 left what a set-up or check wrote in the worktree, and stored when each file was written.
pub fn generated_in_format_2(folder: &Path) -> Result<BTreeMap<PathBuf, SystemTime>> {
    let Some(json) = text_of(&folder.join(FILE))? else { return Ok(BTreeMap::new()) };
    let stamps = serde_json::from_str::<Value>(&json)?.get_mut("generated").map(Value::take);
    Ok(stamps.map(serde_json::from_value).transpose()?.unwrap_or_default())
}

pub fn brief(agent: &Agent) -> Result<Option<ChangesBrief>> {
    let Some(plan) = &agent.spec.worktree else { return Ok(None) };
    let record = read(agent, plan)?;
    Ok(brief_of(&record, !agent.is_active() && agent.worktree_path().exists()))
}

/// `may_hold_more` is for a worktree in which no run is under way. What was not captured there counts as changes.
pub fn brief_of(record: &WorkspaceRecord, may_hold_more: bool) -> Option<ChangesBrief> {
    if record.is_uncaptured && may_hold_more {
        return Some(ChangesBrief::default());
    }
    let (current, set) = record.current.as_ref().zip(record.current_set())?;
    let applied = record.applied.as_ref().filter(|_| current.state == ChangesState::Applied);
    let proof = applied.map(|applied| applied.proof.clone()).unwrap_or_default();
    let own = record.verdict_on(set).cloned();
    let check = match (current.held.as_ref().and_then(Obstacle::check), &proof) {
        (Some(failure), _) => Some(failure.clone()),
        // A pass of the agent's own files says nothing of those that were written.
        (_, Proof::FailedAlready | Proof::Skipped) => own.filter(|own| !own.passed),
        (_, Proof::Passed { check, uncovered }) => {
            let edited = (!uncovered.is_empty()).then(|| Caveat::EditedMeanwhile { files: uncovered.clone() });
            let caveats = check.caveats.iter().cloned().chain(edited).collect();
            Some(Check { caveats, ..own.filter(|own| own.passed).unwrap_or(check.clone()) })
        }
        _ => own,
    };
    let target = match applied.and_then(|applied| Some((applied.commit.as_ref()?, applied.files.is_empty()))) {
        Some((commit, true)) => Target::Branch(commit.branch.trim_start_matches("refs/heads/").to_owned()),
        Some(_) => Target::Commit,
        None => Target::Files,
    };
    Some(ChangesBrief {
        target,
        left_out: applied.map(|applied| applied.left_out.clone()).unwrap_or_default(),
        state: current.state,
        landed_at: current.landed_at,
        size: Some(set.size()),
        commit: applied.and_then(|applied| Some(applied.commit.as_ref()?.pair.tip.clone())),
        check,
        obstacle: current.held.clone(),
        proof,
        is_merged: false,
    })
}
