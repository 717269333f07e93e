//! Finds the other agents of a checkout. A damaged record is skipped here, and reported by whatever acts on its agent.

use super::Workspace;
use super::worktree::git_folder;
use crate::model::AgentAddress;
use crate::store;
use anyhow::Result;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

/// None if that agent has been removed.
pub fn at(workspace: &Workspace, address: &AgentAddress) -> Result<Option<Workspace>> {
    let folder = store::storage_of(&workspace.agent).join(crate::model::parent_key(&address.parent)).join(&address.id);
    store::read_record(&folder)?.map(|agent| Workspace::read(&agent, &workspace.user().job)).transpose()
}

/// Those that have a worktree. They are cheap to find.
pub fn with_worktree(workspace: &Workspace) -> Vec<Workspace> {
    read(workspace, git_folder::all_owners(workspace.user()).unwrap_or_default())
}

/// All of them. This reads the whole store, so it is for what happens seldom.
pub fn all(workspace: &Workspace) -> Result<Vec<Workspace>> {
    Ok(read(workspace, store::folders_with_workspace(store::storage_of(&workspace.agent))?))
}

fn read(workspace: &Workspace, folders: Vec<PathBuf>) -> Vec<Workspace> {
    let mut seen = BTreeSet::from([OsString::from(workspace.agent.id.as_str())]);
    let is_new = |folder: &PathBuf| folder.file_name().is_some_and(|id| seen.insert(id.to_owned()));
    let read = |folder: PathBuf| Workspace::read(&store::read_record(&folder).ok()??, &workspace.user().job).ok();
    let found = folders.into_iter().filter(is_new).filter_map(read);
    found.filter(|other| other.plan.repository == workspace.plan.repository).collect()
}
