//! Tells an agent's own work from the user's, whatever the agent has done to its history.

use crate::model::Pair;
use crate::workspace::git::{Git, merge, trees};
use anyhow::Result;

/// The commit from which `head` differs by the agent's own work alone. `captured` is the base and the head of
/// the last change set from this start.
pub fn base_of(git: &Git, user: &Git, start: &str, head: &str, captured: Option<&Pair>) -> Result<String> {
    // An agent that has reset its start away has not asked for the user's work in it to be undone.
    let fork = trees::common_ancestor(git, start, head)?.unwrap_or_else(|| start.into());
    if fork != start
        && is_carried_over(git, &fork, start, head)?
        && let Some(base) = with_shared_commits(git, user, start, head, captured)?
    {
        return Ok(base);
    }
    Ok(with_shared_commits(git, user, &fork, head, captured)?.unwrap_or(fork))
}

/// Whether `head` has what lies between `fork` and `start` in other commits, as after a rebase or an amend.
fn is_carried_over(git: &Git, fork: &str, start: &str, head: &str) -> Result<bool> {
    let apart = format!("{start}...{head}");
    if is_amended(git, start, &apart)? || git.bytes(&["rev-list", "--cherry-pick", "--left-only", &apart])?.is_empty() {
        return Ok(true);
    }
    let merged = merge::without_drivers(git, &Pair { base: fork.into(), tip: start.into() }, head)?;
    Ok(merged.conflicts.is_empty() && trees::deltas(git, head, &merged.tree)?.is_empty())
}

/// An amend may take back part of a commit, and keeps its parents, its author and its date.
fn is_amended(git: &Git, start: &str, range: &str) -> Result<bool> {
    // Two commits of the same second have those in common too, so git's own log must show the amend.
    let log = crate::os::files::absent_is_fine(std::fs::read(git.git_folder.join("logs/HEAD")))?.unwrap_or_default();
    if !String::from_utf8_lossy(&log).lines().any(|line| line.starts_with(start) && line.contains("\tcommit (amend)")) {
        return Ok(false);
    }
    let listing = git.text(&["rev-list", "--no-commit-header", "--format=%H %P %ae %at", range])?;
    let (own, others): (Vec<_>, Vec<_>) =
        listing.lines().filter_map(|line| line.split_once(' ')).partition(|(commit, _)| *commit == start);
    Ok(own.iter().any(|(_, facts)| others.iter().any(|(_, other)| other == facts)))
}

/// The agent may have merged the user's later commits. None if they conflict with `base`.
fn with_shared_commits(
    git: &Git,
    user: &Git,
    base: &str,
    head: &str,
    captured: Option<&Pair>,
) -> Result<Option<String>> {
    let unchanged = Ok(Some(base.to_owned()));
    let Some(users) = user.commit_of("HEAD")?.filter(|users| users != base) else { return unchanged };
    // A shallow clone of a submodule may not know that commit.
    let Ok(Some(shared)) = trees::common_ancestor(git, &users, head) else { return unchanged };
    // The agent's own commits stay its work, also while the user has them checked out.
    if let Some(captured) = captured
        && trees::is_ancestor(git, &shared, &captured.tip)?
        && !trees::is_ancestor(git, &shared, &captured.base)?
    {
        return Ok(Some(captured.base.clone()));
    }
    match trees::common_ancestor(git, base, &shared)? {
        Some(fork) if fork == base => Ok(Some(shared)),
        Some(fork) if fork != shared => {
            let both = merge::without_drivers(git, &Pair { base: fork, tip: shared.clone() }, base)?;
            let commit = || trees::commit(git, &both.tree, &[base, &shared], "All that the worktree has of the user's");
            both.conflicts.is_empty().then(commit).transpose()
        }
        _ => unchanged,
    }
}
