//! The file that says what git work has been done for an agent.

use super::WORKTREE_BASE;
use crate::model::{Changes, ChangesBrief, ChangesState, Stage, Workspace, Worktree};
use crate::os::files;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

pub const FILE: &str = "workspace.json";

pub fn save(folder: &Path, workspace: &Workspace) -> Result<()> {
    files::write(&folder.join(FILE), &serde_json::to_vec(workspace)?)
}

pub fn read(folder: &Path, worktree: &Worktree) -> Result<Workspace> {
    let read = |name| {
        let file = folder.join(name);
        files::absent_is_fine(std::fs::read_to_string(&file)).with_context(|| format!("Cannot read {}", file.display()))
    };
    if let Some(json) = read(FILE)? {
        return serde_json::from_str(&json).with_context(|| format!("{} is damaged", folder.join(FILE).display()));
    }
    let mut workspace = Workspace { branch: worktree.branch.clone(), ..Workspace::default() };
    // Format 1 stored only the commit that the branch was made from.
    // A worktree with neither file is not taken for one that is half made, which would be deleted.
    if let Some(base) = read(WORKTREE_BASE)?.or_else(|| folder.join("worktree").exists().then(|| worktree.head.clone()))
    {
        workspace.starts.insert(PathBuf::new(), base.trim().to_owned());
        workspace.stage = Stage::Ready(0);
    }
    Ok(workspace)
}

pub fn brief(folder: &Path, worktree: &Worktree) -> Result<Option<ChangesBrief>> {
    let workspace = read(folder, worktree)?;
    // Format 1 kept a worktree only if it held work.
    if workspace.changes.is_none() && workspace.stage == Stage::Ready(0) && folder.join("worktree").exists() {
        return Ok(Some(ChangesBrief { state: ChangesState::Waiting, landed_at: 0, size: None }));
    }
    let brief = |changes: Changes| ChangesBrief {
        state: changes.state,
        landed_at: changes.landed_at,
        size: Some(changes.size()),
    };
    Ok(workspace.changes.map(brief))
}
