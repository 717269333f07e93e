//! What a landing builds on, and which branch it moves.

use super::candidate;
use crate::model::{Agent, CommitId, Refusal, Target};
use crate::workspace::git::Git;
use crate::workspace::git::checkout::{self, Snapshot};
use crate::workspace::sight::{Sight, top_only};
use crate::workspace::stack::{self, First};
use crate::workspace::{Workspace, neighbours};
use anyhow::{Result, ensure};

pub struct Destination {
    pub base: Snapshot,
    /// The whole ref that commits go to, or `HEAD` where that is detached.
    pub branch: String,
    pub is_new_branch: bool,
}

impl Destination {
    /// `agents` are those of the landing, and `any` is the workspace of one of them.
    pub fn find(any: &Workspace, agents: &[Agent], target: &Target) -> Result<Destination> {
        let user = any.user();
        let base = match target {
            Target::Files => candidate::users_files(user)?,
            Target::Commit => Snapshot::of_commit(user, "HEAD")?,
            Target::Branch(name) => return on_branch(any, agents, name),
        };
        let branch = base.branch.as_ref().map_or("HEAD".into(), |name| format!("refs/heads/{name}"));
        Ok(Destination { base, branch, is_new_branch: false })
    }
}

/// A branch that a landing has made takes further commits. Any other that exists is the user's.
fn on_branch(any: &Workspace, agents: &[Agent], name: &str) -> Result<Destination> {
    let user = any.user();
    let branch = format!("refs/heads/{name}");
    let is_valid = !name.starts_with('-') && name != "HEAD" && user.call(&["check-ref-format", &branch]).says_yes()?;
    ensure!(is_valid, Refusal::BadBranchName(name.into()));
    let Some(tip) = user.commit_of(&branch)? else {
        let start = commit_of_first(user, agents)?;
        let base = Snapshot::of_commit(user, start.as_deref().unwrap_or("HEAD"))?;
        return Ok(Destination { base, branch, is_new_branch: true });
    };
    let went_there = |workspace: &Workspace| {
        workspace.record.ledger.parts().any(|(_, part)| part.target == Target::Branch(name.into()))
    };
    ensure!(went_there(any) || neighbours::all(any)?.iter().any(went_there), Refusal::BranchTaken(name.into()));
    ensure_not_checked_out(user, &branch)?;
    Ok(Destination { base: Snapshot::of_commit(user, &tip)?, branch, is_new_branch: false })
}

pub fn ensure_not_checked_out(user: &Git, branch: &str) -> Result<()> {
    let is_here = checkout::ref_of_head(user)? == branch;
    let folder = match is_here {
        true => user.folder.display().to_string(),
        false => user.text(&["for-each-ref", "--format=%(worktreepath)", branch])?,
    };
    ensure!(folder.is_empty(), Refusal::BranchCheckedOut { folder });
    Ok(())
}

/// A change whose first has landed on a branch goes on top of that commit.
fn commit_of_first(user: &Git, agents: &[Agent]) -> Result<Option<CommitId>> {
    let sight = Sight::of(user);
    let Some(head) = sight.head()? else { return Ok(None) };
    for agent in agents.iter().filter(|agent| agent.on_top_of().is_some()) {
        let first = stack::first_of(&Workspace::read(agent, &user.job)?, &top_only(head), &sight)?;
        if let First::OnBranch { first, commit, .. } = first
            && agents.iter().all(|other| other.id != first.id)
        {
            return Ok(Some(commit.pair.tip));
        }
    }
    Ok(None)
}
