//! What a result says of the changes that wait.

use super::git::TOP;
use super::land::candidate;
use super::{Workspace, branch, outlook};
use crate::model::{Agent, ChangeSet, Confidence, Note, Obstacle, Preview, Standing, Summary, Unproven, WorkspaceNote};
use crate::os::job::Job;
use anyhow::Result;
use std::path::{Path, PathBuf};

pub const LISTED_FILES: usize = 20;

/// `ignored` is what the agent wrote that git ignores.
pub fn of(
    workspace: &Workspace,
    set: &ChangeSet,
    preview: Preview,
    standing: &Standing,
    ignored: Vec<PathBuf>,
) -> Result<Summary> {
    // `git merge` overwrites ignored files without asking, so it is never advised where an apply would refuse.
    let mergeable = match set.heads.get(Path::new(TOP)) {
        Some(head) if preview == Preview::Clean && !set.files.is_empty() => branch::mergeable(workspace, head)?,
        _ => None,
    };
    let unproven = match standing.confidence {
        _ if preview != Preview::Clean => None,
        Confidence::Unchecked => Some(Unproven::NotChecked),
        Confidence::Failed(_) => Some(Unproven::CheckFailed),
        _ => None,
    };
    Ok(Summary {
        branch: if branch::is_shown(workspace)? { workspace.record.branch.clone() } else { String::new() },
        is_worktree_gone: !workspace.worktree.exists(),
        files: set.files.iter().take(LISTED_FILES).cloned().collect(),
        size: standing.size.unwrap_or(set.size()),
        preview,
        unproven,
        mergeable,
        left_out: set.left_out.iter().take(LISTED_FILES).cloned().collect(),
        stranded: set.stranded.iter().take(LISTED_FILES).cloned().collect(),
        side_work: set.side_work.iter().take(LISTED_FILES).cloned().collect(),
        ignored,
    })
}

/// Has the notes of the agent's last run say what is true now. Its standing must be current. It stores nothing.
pub fn bring_up_to_date(agent: &mut Agent, job: &Job) -> Result<()> {
    let Some(standing) = agent.changes.clone().filter(|standing| standing.size.is_some() && !agent.is_active()) else {
        return Ok(());
    };
    let workspace = Workspace::read(agent, job)?;
    let notes = &mut agent.run_mut().notes;
    let is_overlap = |note: &Note| matches!(note, Note::Workspace(WorkspaceNote::Overlap { .. }));
    let is_summary = |note: &Note| matches!(note, Note::Workspace(WorkspaceNote::Changed(_)));
    notes.retain(|note| !is_overlap(note) && (standing.is_waiting() || !is_summary(note)));
    let set = workspace.record.ledger.current_set().filter(|_| standing.is_waiting() && workspace.user().is_checkout());
    let Some(set) = set else { return Ok(()) };
    for note in notes.iter_mut() {
        if let Note::Workspace(WorkspaceNote::Changed(summary)) = note {
            let preview = match standing.blocker.clone() {
                None | Some(Obstacle::FailsAlone(_)) => candidate::preview(&workspace),
                Some(blocker) => Preview::Blocked(blocker),
            };
            let ignored = if workspace.worktree.exists() { summary.ignored.clone() } else { Vec::new() };
            **summary = of(&workspace, set, preview, &standing, ignored)?;
        }
    }
    notes.extend(outlook::overlaps(&workspace)?.into_iter().map(Note::Workspace));
    Ok(())
}
