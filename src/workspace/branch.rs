//! The branch that shows an agent's work in the user's repository. It is a copy: the agent works on its own, whose tip
//! the store follows. Once the user has checked the copy out or committed to it, it is theirs, and stays as it is.
//!
//! Any branch can be pushed, so this one holds the agent's changes alone. If the agent's commits also have private
//! files of the user's, it gets one commit with just the changes. Where those need such files, there is no branch.

use super::Workspace;
use super::capture::survey;
use super::git::store::Store;
use super::git::trees::{self, Delta};
use super::git::{self, TOP, merge};
use crate::model::CommitId;
use anyhow::Result;
use std::fs::File;
use std::path::Path;

/// The newest work on the branch: the user's, if they have committed to it, or else the agent's.
pub fn tip(workspace: &Workspace) -> Result<Option<CommitId>> {
    match shown(workspace)? {
        Some(users) if !is_published(workspace, &users)? => Ok(Some(users)),
        shown => Ok(Store::of(workspace.user()).tip(&workspace.agent.id)?.or(shown)),
    }
}

/// Where the branch is in the user's repository.
fn shown(workspace: &Workspace) -> Result<Option<CommitId>> {
    workspace.user().commit_of(&format!("refs/heads/{}", workspace.record.branch))
}

pub fn is_shown(workspace: &Workspace) -> Result<bool> {
    Ok(shown(workspace)?.is_some())
}

/// Git's own locks fail rather than wait. No filter or hook runs during this turn.
fn take_turn(workspace: &Workspace) -> Result<File> {
    workspace.user().job.lock(&workspace.user().common_folder().join("offshoot.lock"))
}

/// False for a commit of the user's: Offshoot only points the branch at those that it has pinned.
pub fn is_published(workspace: &Workspace, tip: &CommitId) -> Result<bool> {
    Ok(workspace.has_pinned(tip))
}

/// `commit` is the tip of the agent's own branch, and has been pinned.
pub fn publish(workspace: &mut Workspace, commit: &CommitId) -> Result<()> {
    Store::of(workspace.user()).set_tip(&workspace.agent.id, commit)?;
    let old = shown(workspace)?;
    if old.as_ref().is_some_and(|old| old == commit || !workspace.has_pinned(old)) {
        return Ok(());
    }
    let public = if is_private(workspace, commit)? {
        changes_alone(workspace, commit)?
    } else {
        give_submodules(workspace)?;
        Some(commit.clone())
    };
    let user = workspace.user().without_store();
    let Some(public) = public else {
        // What it shows is out of date. Git refuses if the user has it checked out.
        if old.is_some() {
            let _turn = take_turn(workspace)?;
            user.call(&["branch", "--quiet", "-D", &workspace.record.branch]).answer()?;
        }
        return Ok(());
    };
    Store::of(workspace.user()).give(&public)?;
    let _turn = take_turn(workspace)?;
    // Unlike `update-ref`, this refuses a branch that is checked out.
    let point = |branch: &str| user.bytes(&["branch", "--force", "--no-track", branch, &public]).map(drop);
    if point(&workspace.record.branch).is_err() && old.is_none() {
        workspace.record.branch = without_folder(&workspace.record.branch);
        point(&workspace.record.branch)?;
    }
    Ok(())
}

/// What `git merge` would take to bring in the agent's commits up to `head`, if they may enter the user's history.
pub fn mergeable(workspace: &Workspace, head: &CommitId) -> Result<Option<String>> {
    if shown(workspace)?.as_ref() == Some(head) {
        return Ok(Some(workspace.record.branch.clone()));
    }
    if is_private(workspace, head)? {
        return Ok(None);
    }
    give_submodules(workspace)?;
    Store::of(workspace.user()).give(head)?;
    Ok(Some(head.to_string()))
}

/// Whether the history of `tip` has files that the user has not committed, or has git ignore.
fn is_private(workspace: &Workspace, tip: &CommitId) -> Result<bool> {
    if workspace.record.holds_uncommitted {
        return Ok(true);
    }
    let user = workspace.user();
    let commits = user.bytes(&["rev-list", "--ignore-missing", tip, "^HEAD", "--"])?;
    adds_ignored_file(workspace, &trees::deltas_of_commits(user, &commits)?)
}

/// Whether a file is added where the user has one that git ignores, such as the `.env` that the worktree got a copy of,
/// or with the content of one.
fn adds_ignored_file(workspace: &Workspace, deltas: &[Delta]) -> Result<bool> {
    if deltas.iter().any(|delta| workspace.adds_private_content(delta)) {
        return Ok(true);
    }
    let user = workspace.user();
    let mut present = Vec::new();
    for Delta { path, .. } in deltas.iter().filter(|delta| delta.old.is_none()) {
        if user.folder.join(path).is_file() && super::disk::blocked_parent(&user.folder, path)?.is_none() {
            // The dot keeps a name that starts with a colon from being read as a pathspec's magic.
            present.push(Path::new(".").join(path));
        }
    }
    if present.is_empty() {
        return Ok(false);
    }
    let question = user.call(&["check-ignore", "--no-index", "-z", "--stdin"]).input(&git::path_list(&present))?;
    question.says_yes()
}

/// The agent's changes up to `tip`, as one commit on the user's HEAD. None if they do not fit there.
fn changes_alone(workspace: &Workspace, tip: &CommitId) -> Result<Option<CommitId>> {
    let user = workspace.user();
    let Some(head) = user.commit_of("HEAD")? else { return Ok(None) };
    let merged = merge::without_drivers(user, &survey::own_work(workspace, tip)?, &head)?;
    if !merged.conflicts.is_empty() {
        return Ok(None);
    }
    let deltas = trees::deltas(user, &head, &merged.tree)?;
    if deltas.is_empty() || deltas.iter().any(Delta::is_submodule) || adds_ignored_file(workspace, &deltas)? {
        return Ok(None);
    }
    let commit = trees::commit_as_user(user, &merged.tree, &[&head], &survey::subject(workspace))?;
    workspace.pin(Path::new(TOP), &[&commit])?;
    Ok(Some(commit))
}

/// The agent's commits name those that it has made in submodules.
fn give_submodules(workspace: &Workspace) -> Result<()> {
    for path in workspace.record.starts.keys().filter(|path| *path != Path::new(TOP)) {
        let user = workspace.user().at(path);
        if user.is_checkout() {
            let store = Store::of(&user);
            store.pins(&workspace.agent.id)?.iter().try_for_each(|commit| store.give(commit))?;
        }
    }
    Ok(())
}

/// A branch named `offshoot` blocks every name that starts with `offshoot/`.
pub fn without_folder(branch: &str) -> String {
    branch.replace('/', "-")
}

/// Whether all of its commits are in the current change set, or are the user's.
pub fn has_nothing_else(workspace: &Workspace, tip: &CommitId) -> Result<bool> {
    let (record, top) = (&workspace.record, Path::new(TOP));
    let mut known =
        record.ledger.history().iter().flat_map(|set| set.heads.get(top).into_iter().chain(set.starts.get(top)));
    if known.any(|commit| commit == tip) {
        return Ok(true);
    }
    let heads = record.ledger.history().last().and_then(|set| set.heads.get(top));
    for commit in heads.into_iter().chain(record.starts.get(top)) {
        if trees::is_ancestor(workspace.user(), tip, commit)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// They are of one repository. Git goes on after a branch that it cannot delete.
pub fn delete(workspaces: &[&Workspace]) -> Result<()> {
    let Some(first) = workspaces.first() else { return Ok(()) };
    let user = first.user().without_store();
    let store = Store::of(&user);
    workspaces.iter().try_for_each(|workspace| store.remove_tip(&workspace.agent.id))?;
    let _turn = take_turn(first)?;
    let names = workspaces.iter().map(|workspace| format!("refs/heads/{}", workspace.record.branch));
    let shown = user.call(&["for-each-ref", "--format=%(refname:strip=2)"]).args(names).text()?;
    let is_own = |name: &&str| workspaces.iter().any(|workspace| workspace.record.branch == *name);
    let shown: Vec<_> = shown.lines().filter(is_own).collect();
    if shown.is_empty() {
        return Ok(());
    }
    user.call(&["branch", "--quiet", "-D"]).args(shown).bytes().map(drop)
}
