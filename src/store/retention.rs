//! Removes expired agents, and nothing that Offshoot did not write.

use super::{LOG, PROMPT, RECORD, WORKTREE_BASE};
use crate::model::{Agent, Millis};
use crate::os::files;
use anyhow::{Context, Result};
use std::fs;
use std::path::Path;

const DAY: f64 = 24.0 * 60.0 * 60.0 * 1000.0;

pub fn is_older(at: Millis, days: f64, now: Millis) -> bool {
    days > 0.0 && now.saturating_sub(at) as f64 > days * DAY
}

/// An agent expires only after its worktree has gone.
pub fn is_expired(agent: &Agent, days: f64, now: Millis) -> bool {
    is_unused(agent, days, now) && !agent.worktree_path().exists()
}

/// Whether the worktree may go, unless it has edits or is in use.
pub fn has_old_worktree(agent: &Agent, days: f64, now: Millis) -> bool {
    is_unused(agent, days, now) && agent.run().question().is_none() && agent.worktree_path().exists()
}

fn is_unused(agent: &Agent, days: f64, now: Millis) -> bool {
    let landed_at = agent.changes.as_ref().map_or(0, |changes| changes.moved_at);
    let old = agent.run().end.as_ref().is_some_and(|end| is_older(end.at.max(landed_at), days, now));
    let kept_at = || agent.kept_path().metadata().ok()?.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok();
    let has_just_kept = || kept_at().is_some_and(|at| !is_older(at.as_millis() as Millis, days, now));
    old && !agent.is_outstanding() && agent.taken_over_at.is_none() && !agent.has_waiting_changes() && !has_just_kept()
}

/// The caller holds the parent's lease.
pub fn remove(agent: &Agent) -> Result<()> {
    let spilled = agent.spec.fork.iter().flat_map(|fork| &fork.pi_args).map(Into::into);
    let own = [
        PROMPT,
        LOG,
        WORKTREE_BASE,
        super::review::FILE,
        super::review::CUTS,
        super::workspace::FILE,
        super::workspace::DRAFT,
        super::drafts::FILE,
        super::open_lock::FILE,
    ]
    .map(|name| agent.folder.join(name));
    let written = (0..agent.runs.len())
        .map(|index| agent.answer_file(index))
        .chain(spilled.filter(|file: &std::path::PathBuf| file.parent() == Some(&agent.folder)))
        .chain(own)
        // The record goes last, so that a removal that is cut short is taken up again.
        .chain([agent.session_file(), agent.folder.join(RECORD)]);
    let logs = agent.folder.join(super::logs::FOLDER);
    files::absent_is_fine(fs::remove_dir_all(&logs)).with_context(|| format!("Cannot remove {}", logs.display()))?;
    for file in written {
        files::absent_is_fine(fs::remove_file(&file)).with_context(|| format!("Cannot remove {}", file.display()))?;
    }
    agent.folder.ancestors().take(2).try_for_each(super::remove_if_empty)
}

/// Removes what old `/btw` panes were handed.
pub fn remove_handovers(folder: &Path, days: f64, now: Millis) -> Result<()> {
    for handover in super::subfolders(folder)? {
        let changed = handover.metadata()?.modified()?.duration_since(std::time::UNIX_EPOCH)?;
        if is_older(changed.as_millis() as Millis, days, now) {
            files::absent_is_fine(fs::remove_dir_all(&handover))
                .with_context(|| format!("Cannot remove {}", handover.display()))?;
        }
    }
    Ok(())
}
