//! Removes worktrees, branches and refs. Whoever calls this has made sure that their work is pinned.

use super::place::{Place, TOP};
use super::trash::{self, Sieve};
use super::{capture, disk, locks, trees};
use crate::model::{Changes, ChangesState, Landing, Remains, Stage, Workspace};
use crate::os::{files, wall_clock};
use anyhow::{Result, bail, ensure};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Removes the worktree and the branch. `force` is for a worktree with work that no commit holds.
pub fn discard(place: &Place, force: bool) -> Result<Landing> {
    let mut workspace = place.load()?;
    let sieve = match capture::before_removal(place, &mut workspace) {
        Ok(sieve) => sieve,
        Err(_) if force => None,
        Err(error) => bail!("{error:#}. `offshoot discard --force` deletes the worktree all the same"),
    };
    let Some(changes) = workspace.changes.as_mut().filter(|changes| changes.is_waiting()) else {
        if !place.has_worktree() && place.branch_tip(&workspace)?.is_none() {
            return Ok(Landing::NoChanges);
        }
        workspace.round += 1;
        place.save(&workspace)?;
        return Ok(Landing::Discarded { is_recoverable: false, remains: all(place, &workspace, sieve) });
    };
    if !changes.stranded.is_empty() && place.has_worktree() && !force {
        return Ok(Landing::Stranded(changes.stranded.clone()));
    }
    let is_recoverable = !changes.pairs.is_empty();
    changes.stranded.clear();
    changes.state = ChangesState::Discarded;
    changes.landed_at = wall_clock();
    workspace.round += 1;
    place.save(&workspace)?;
    Ok(Landing::Discarded { is_recoverable, remains: all(place, &workspace, sieve) })
}

/// Says what stays, if anything does.
pub fn all(place: &Place, workspace: &Workspace, sieve: Option<Sieve>) -> Option<Remains> {
    worktree(place, sieve).and_then(|()| branch(place, workspace)).err().map(failed)
}

/// The same after an apply, which leaves a branch with commits that were not among the changes.
pub fn all_applied(place: &Place, workspace: &Workspace, changes: &Changes, sieve: Option<Sieve>) -> Option<Remains> {
    let attempt = || {
        worktree(place, sieve)?;
        let Some(tip) = place.branch_tip(workspace)? else { return Ok(None) };
        let own = [&changes.heads, &changes.starts].into_iter().filter_map(|commits| commits.get(Path::new(TOP)));
        for commit in own.map(String::as_str).chain(["HEAD"]) {
            if trees::is_ancestor(&place.user, &tip, commit)? {
                return delete_branch(place, workspace).map(|()| None);
            }
        }
        Ok(Some(Remains::Branch(workspace.branch.clone())))
    };
    attempt().unwrap_or_else(|error| Some(failed(error)))
}

fn failed(error: anyhow::Error) -> Remains {
    Remains::Failed { error: format!("{error:#}") }
}

/// `git worktree remove` refuses a worktree with submodules, and takes as long as the deleting does.
pub fn worktree(place: &Place, sieve: Option<Sieve>) -> Result<()> {
    let _turn = locks::for_worktrees(&place.user)?;
    let folder = &place.agent.folder;
    // By the end of its path, since the store may have moved.
    let is_own = |link: &Path| link.ends_with(Path::new(&place.id).join("worktree/.git"));
    let registered: Vec<_> =
        registered(place)?.into_iter().filter(|(_, link)| is_own(link)).map(|(own, _)| own).collect();
    if place.has_worktree() {
        // Git locks a worktree itself while it adds one.
        let is_locked =
            place.stored()?.stage != Stage::CheckingOut && registered.iter().any(|own| own.join("locked").exists());
        ensure!(!is_locked, "The worktree is locked. Run `git worktree unlock` on {}", folder.display());
        trash::put(place, sieve.as_ref())?;
    }
    registered.iter().try_for_each(|own| disk::remove_folder(own))
}

/// Git's own folder for each worktree of the repository, and where that worktree's `.git` file is or was.
pub fn registered(place: &Place) -> Result<Vec<(PathBuf, PathBuf)>> {
    let with_link = |own: PathBuf| {
        let link = own.join(fs::read_to_string(own.join("gitdir")).ok()?.trim_end());
        Some((own, link))
    };
    let all = files::absent_is_fine(fs::read_dir(place.user.own_folder("--git-common-dir")?.join("worktrees")))?;
    Ok(all.into_iter().flatten().flatten().map(|entry| entry.path()).filter_map(with_link).collect())
}

pub fn branch(place: &Place, workspace: &Workspace) -> Result<()> {
    let Some(tip) = place.branch_tip(workspace)? else { return Ok(()) };
    let top = Path::new(TOP);
    let mut pinned =
        workspace.changes.iter().filter_map(|changes| changes.heads.get(top)).chain(workspace.starts.get(top));
    if !pinned.any(|commit| *commit == tip) {
        place.pin(workspace, top, &[(&format!("branch-{tip}"), &tip)])?;
    }
    delete_branch(place, workspace)
}

fn delete_branch(place: &Place, workspace: &Workspace) -> Result<()> {
    let _turn = locks::for_worktrees(&place.user)?;
    place.user.bytes(&["branch", "--quiet", "-D", &workspace.branch]).map(drop)
}

/// For an agent that has expired: lets git collect its commits. A branch that is still there stays.
pub fn forget(place: &Place) -> Result<()> {
    // An apply that was cut short after it was complete has its proof in the agent's folder.
    locks::recover(&place.user.folder)?;
    let workspace = place.stored()?;
    if workspace.waiting().is_some_and(|changes| changes.pairs.keys().any(|path| path != Path::new(TOP))) {
        // The branch that stays names commits in submodules, which only these refs keep.
        return trash::delete_all(place);
    }
    let changed = workspace.changes.iter().flat_map(|changes| changes.heads.keys());
    let paths: BTreeSet<_> = workspace.starts.keys().chain(changed).collect();
    for git in paths.into_iter().map(|path| place.user.at(path)).filter(|git| git.is_checkout()) {
        let deletions = git.bytes(&["for-each-ref", "--format=delete %(refname)", &place.refs()])?;
        git.feed(&["update-ref", "--stdin"], &deletions)?;
    }
    trash::delete_all(place)
}
