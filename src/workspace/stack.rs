//! How a change stands to the one that it is built on. Git says whether that one has landed, so the answer holds also
//! after its agent has been removed.

use super::git::checkout::Snapshot;
use super::git::{TOP, trees};
use super::sight::{self, Sight, Trace};
use super::{Workspace, neighbours, piece};
use crate::change::ledger::Paths;
use crate::model::{AgentAddress, ByRepository, ChangeSet, Commits, LandedCommit, Obstacle, Pair, Target, Trees};
use anyhow::Result;

/// The changes that an agent's own are built on, as some files have them.
pub enum First {
    /// The files have them, or there are none.
    Landed,
    Waits(AgentAddress),
    OnBranch {
        first: AgentAddress,
        branch: String,
        commit: LandedCommit,
    },
    /// They have changed again, or were discarded.
    Outdated(String),
}

impl First {
    pub fn obstacle(self) -> Option<Obstacle> {
        match self {
            First::Landed => None,
            First::Waits(first) => Some(Obstacle::NeedsFirst(first.name)),
            First::OnBranch { first, branch, .. } => Some(Obstacle::FirstOnBranch { first: first.name, branch }),
            First::Outdated(name) => Some(Obstacle::Outdated(name)),
        }
    }
}

/// `files` are those that the change is to land on.
pub fn first_of(workspace: &Workspace, files: &Commits, sight: &Sight) -> Result<First> {
    let record = &workspace.record;
    let Some((address, trees)) = workspace.plan.on_top_of.as_ref().zip(record.built_on.as_ref()) else {
        return Ok(First::Landed);
    };
    let first = neighbours::at(workspace, address)?;
    let ledger = first.as_ref().map(|first| first.record.ledger.clone()).unwrap_or_default();
    let stored = ledger.history().iter().find(|set| set.trees == *trees).map(|set| &set.pairs);
    let Some(foundation) = Some(&record.foundation).filter(|pairs| !pairs.is_empty()).or(stored) else {
        return Ok(First::Outdated(address.name.clone()));
    };
    let is_unchanged = !ledger.is_discarded() && ledger.current_set().is_some_and(|set| set.trees == *trees);
    if is_unchanged && ledger.waiting().is_some() && !sight.has_whole(files, foundation)? {
        return Ok(First::Waits(address.clone()));
    }
    let trace = sight.trace(files, foundation)?;
    let latest = ledger.parts().next_back().map(|(_, part)| part);
    if let Some(part) = latest.filter(|_| trace != Trace::Found)
        && let (Target::Branch(branch), Some(commit)) = (&part.target, &part.commit)
        && let sighting = sight.sighting(part)?
        && sighting.is_on_its_branch
        && !sighting.is_in_head
    {
        return Ok(First::OnBranch { first: address.clone(), branch: branch.clone(), commit: commit.clone() });
    }
    Ok(match trace {
        Trace::Found => First::Landed,
        Trace::Edited if first.is_none() || latest.is_some() => First::Landed,
        _ if is_unchanged => First::Waits(address.clone()),
        _ => First::Outdated(address.name.clone()),
    })
}

/// Another agent's changes, as the start of work on top of them.
pub struct Foundation {
    pub start: Snapshot,
    pub trees: Trees,
    pub pairs: ByRepository<Pair>,
}

impl Foundation {
    /// However many commits the first has made, the second is told that its changes are the last one.
    pub fn of(first: &Workspace, set: &ChangeSet) -> Result<Foundation> {
        let own = piece::own_files(first.user(), set, &Paths::new())?;
        let mut commits = set.heads.clone();
        let mut pairs = set.pairs.clone();
        if let Some(Pair { base, tip }) = sight::top_pair(&own.pairs()) {
            let subject = format!("The changes of {}", first.agent.name);
            let tip = trees::commit(first.user(), &trees::tree_of(tip), &[base], &subject)?;
            commits.insert(TOP.into(), tip.clone());
            pairs.insert(TOP.into(), Pair { base: base.clone(), tip });
        }
        let branch = first.record.started_on.clone();
        let start = Snapshot { commits, branch, holds_uncommitted: true, ..Snapshot::default() };
        Ok(Foundation { start, trees: set.trees.clone(), pairs })
    }

    /// None if the user's files have the first's changes, so that those files are the start.
    pub fn unless_landed(first: &Workspace, sight: &Sight) -> Result<Option<Foundation>> {
        let ledger = &first.record.ledger;
        let Some(set) = ledger.current_set().filter(|_| !ledger.is_discarded()) else { return Ok(None) };
        if let Some((_, part)) = ledger.current_parts().next_back().filter(|_| ledger.has_landed())
            && sight.sighting(part)?.is_in_files
        {
            return Ok(None);
        }
        Foundation::of(first, set).map(Some)
    }
}
