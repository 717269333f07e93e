//! What a look at git, the files and the settings has found out about a change. Facts are never stored, since people
//! edit, reset and delete at any time.

use super::ledger::Part;
use super::verdict::{CommandsId, CopiesId};
use crate::model::{ChangeSet, Forecast, Obstacle, Target};

/// The default is for a change that nobody has looked at. Its ledger is then taken at its word.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub has_check: bool,
    /// The commands that would judge the change now, if the settings were read.
    pub commands: Option<CommandsId>,
    /// A glance at the copies that a check would get now, if one was taken.
    pub copies: Option<CopiesId>,
    /// What the worktree holds, if that is not the change set which waits.
    pub edited: Option<ChangeSet>,
    /// One for each part in the ledger, or none at all.
    pub sightings: Vec<Sighting>,
    /// Whether HEAD has the waiting change, though no landing put it there.
    pub is_merged: bool,
    /// Absent unless the change was compared with the user's files and with other changes.
    pub comparison: Option<Comparison>,
}

#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// What stands between the change and the user's files.
    pub with_files: Option<Obstacle>,
    /// Its conflicts with other changes that wait.
    pub with_others: Option<Obstacle>,
    pub forecast: Option<Forecast>,
}

/// Where a part that has landed is now.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sighting {
    pub is_in_files: bool,
    pub is_in_head: bool,
    /// Whether the branch that got its commit still has it.
    pub is_on_its_branch: bool,
    /// Whether the files or the commit that the check saw are still what holds it.
    pub is_as_checked: bool,
}

impl Sighting {
    /// Where the landing left the part.
    pub fn expected(part: &Part) -> Sighting {
        Sighting {
            is_in_files: !matches!(part.target, Target::Branch(_)),
            is_in_head: part.target == Target::Commit,
            is_on_its_branch: part.commit.is_some(),
            is_as_checked: true,
        }
    }

    pub fn is_gone(self) -> bool {
        !self.is_in_files && !self.is_in_head && !self.is_on_its_branch
    }
}
