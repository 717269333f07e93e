//! Tells an agent's own work from the user's, whatever the agent has done to its history.

use crate::model::{ChangeSet, CommitId, Pair};
use crate::workspace::Workspace;
use crate::workspace::git::{Git, merge, trees};
use anyhow::Result;
use std::path::Path;

/// The bases and heads of the agent's change sets in one repository.
pub struct Captured {
    pub all: Vec<Pair>,
    /// The last one, if it is from the present start.
    pub last: Option<Pair>,
}

impl Captured {
    pub fn of(workspace: &Workspace, path: &Path) -> Captured {
        let record = &workspace.record;
        let pair =
            |set: &ChangeSet| Some(Pair { base: set.pairs.get(path)?.base.clone(), tip: set.heads.get(path)?.clone() });
        let last = record.ledger.history().last().filter(|set| set.starts == record.starts).and_then(pair);
        Captured { all: record.ledger.history().iter().filter_map(pair).collect(), last }
    }
}

/// The commit from which `head` differs by the agent's own work alone.
pub fn base_of(git: &Git, user: &Git, start: &CommitId, head: &CommitId, captured: &Captured) -> Result<CommitId> {
    // An agent that has reset its start away has not asked for the user's work in it to be undone.
    let mut fork = trees::common_ancestor(git, start, head)?.unwrap_or_else(|| start.clone());
    // After a resolve, the agent's own commits lie behind its start too.
    if fork != *start {
        fork = before_own_work(git, &fork, &captured.all)?.unwrap_or(fork);
    }
    let captured = captured.last.as_slice();
    if fork != *start
        && is_carried_over(git, &fork, start, head)?
        && let Some(base) = with_shared_commits(git, user, start, head, captured)?
    {
        return Ok(base);
    }
    Ok(with_shared_commits(git, user, &fork, head, captured)?.unwrap_or(fork))
}

/// If `commit` is one of the agent's own, the base of the change set that it belongs to.
fn before_own_work(git: &Git, commit: &CommitId, captured: &[Pair]) -> Result<Option<CommitId>> {
    for Pair { base, tip } in captured {
        if trees::is_ancestor(git, commit, tip)? && !trees::is_ancestor(git, commit, base)? {
            return Ok(Some(base.clone()));
        }
    }
    Ok(None)
}

/// Whether `head` has what lies between `fork` and `start` in other commits, as after a rebase or an amend.
fn is_carried_over(git: &Git, fork: &CommitId, start: &CommitId, head: &CommitId) -> Result<bool> {
    let apart = format!("{start}...{head}");
    if is_amended(git, start, &apart)? || git.bytes(&["rev-list", "--cherry-pick", "--left-only", &apart])?.is_empty() {
        return Ok(true);
    }
    let merged = merge::without_drivers(git, &Pair { base: fork.clone(), tip: start.clone() }, head)?;
    Ok(merged.conflicts.is_empty() && trees::deltas(git, head, &merged.tree)?.is_empty())
}

/// An amend may take back part of a commit, and keeps its parents, its author and its date.
fn is_amended(git: &Git, start: &CommitId, range: &str) -> Result<bool> {
    // Two commits of the same second have those in common too, so git's own log must show the amend.
    let log = crate::os::files::absent_is_fine(std::fs::read(git.git_folder.join("logs/HEAD")))?.unwrap_or_default();
    if !String::from_utf8_lossy(&log)
        .lines()
        .any(|line| line.starts_with(&**start) && line.contains("\tcommit (amend)"))
    {
        return Ok(false);
    }
    let listing = git.text(&["rev-list", "--no-commit-header", "--format=%H %P %ae %at", range])?;
    let (own, others): (Vec<_>, Vec<_>) =
        listing.lines().filter_map(|line| line.split_once(' ')).partition(|(commit, _)| **commit == **start);
    Ok(own.iter().any(|(_, facts)| others.iter().any(|(_, other)| other == facts)))
}

/// The agent may have merged the user's later commits. None if they conflict with `base`.
fn with_shared_commits(
    git: &Git,
    user: &Git,
    base: &CommitId,
    head: &CommitId,
    captured: &[Pair],
) -> Result<Option<CommitId>> {
    let unchanged = Ok(Some(base.to_owned()));
    let Some(users) = user.commit_of("HEAD")?.filter(|users| users != base) else { return unchanged };
    // A shallow clone of a submodule may not know that commit.
    let Ok(Some(shared)) = trees::common_ancestor(git, &users, head) else { return unchanged };
    // The agent's own commits stay its work, also while the user has them checked out.
    if let Some(base) = before_own_work(git, &shared, captured)? {
        return Ok(Some(base));
    }
    match trees::common_ancestor(git, base, &shared)? {
        Some(fork) if fork == *base => Ok(Some(shared)),
        Some(fork) if fork != shared => {
            let both = merge::without_drivers(git, &Pair { base: fork, tip: shared.clone() }, base)?;
            let commit = || trees::commit(git, &both.tree, &[base, &shared], "All that the worktree has of the user's");
            both.conflicts.is_empty().then(commit).transpose()
        }
        _ => unchanged,
    }
}
