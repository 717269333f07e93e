//! All that has happened to one agent's changes. Only `Ledger::apply` alters a ledger.
//!
//! These always hold:
//! - A change set never changes or leaves the ledger, so its index names it for good.
//! - A file of the current change set has landed if a part of that set names it. Otherwise it waits, unless the user
//!   has left it out or discarded the set.
//! - A verdict is found only through the files that it is for, so it cannot come to stand for others.
//! - A hold is for the current change set, and ends when that is replaced or moves.
//!
//! The ledger says what Offshoot did. Whether that is still so, only git can say: see `facts.rs`.

use super::verdict::{CommandsId, CopiesId, Subject};
use crate::model::{ByRepository, ChangeSet, Check, Join, LandedCommit, Millis, Obstacle, Pair, Proof, Target, Trees};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;

pub type Paths = BTreeSet<PathBuf>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ledger {
    /// Oldest first.
    sets: Vec<ChangeSet>,
    /// The index of the change set that diffs and landings are about.
    current: Option<usize>,
    is_discarded: bool,
    /// The landings that have not been taken back, oldest first.
    landed: Vec<LandedPart>,
    judgements: Vec<Judgement>,
    hold: Option<Hold>,
    moved_at: Millis,
    /// The files that the user has left out in the Control Tower. The review's own file stores them, since they may
    /// change while the agent works.
    #[serde(skip)]
    marked: Paths,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct LandedPart {
    /// The index of the change set that the part is of. Format 2 did not always store it.
    set: Option<usize>,
    part: Part,
}

/// What one landing brought in of an agent's changes, and where.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    pub paths: Paths,
    /// The files that the user excluded from this landing.
    pub left_out: Paths,
    /// The difference that landed, by which git can find it again.
    pub brought: ByRepository<Pair>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub joins: Vec<Join>,
    pub target: Target,
    /// The user's files before and after. Where this is empty, an undo goes by the commit.
    pub files: ByRepository<Pair>,
    pub commit: Option<LandedCommit>,
    pub proof: Proof,
    /// For a pass on the user's files: a glance at the copies that it had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copies: Option<CopiesId>,
    pub at: Millis,
    /// Its place among the changes that landed together.
    pub position: usize,
}

/// A verdict on an agent's own files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Judgement {
    /// The trees of the change set that was judged, and those of its files that were left out.
    pub trees: Trees,
    pub left_out: Paths,
    pub subject: Subject,
    pub check: Check,
}

/// Why the last landing left the changes waiting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub obstacle: Obstacle,
    /// The commands at that time. A failure says nothing of other commands.
    pub commands: Option<CommandsId>,
    /// Where the landing was to go.
    #[serde(default)]
    pub target: Target,
}

impl Hold {
    pub fn in_files(obstacle: Obstacle, commands: Option<CommandsId>) -> Hold {
        Hold { obstacle, commands, target: Target::Files }
    }
}

#[derive(Clone, Debug)]
pub enum Event {
    /// The agent's work is now this. An empty change set means that its worktree has no changes.
    Captured(ChangeSet),
    /// What lands is not quite the current change set: a hook or the user has edited it. This one takes its place,
    /// and keeps what has landed of it.
    Revised(ChangeSet),
    /// These are now the files that the user has left out in the Control Tower.
    Marked(Paths),
    Judged(Judgement),
    Held(Hold),
    /// What held the changes back no longer does.
    Released,
    /// A part of the current change set has landed.
    Landed(Part),
    /// The part with this index has been taken back, has vanished, or has gone into a commit.
    Withdrawn {
        part: usize,
        at: Millis,
    },
    Discarded {
        at: Millis,
    },
    /// Discarded changes are to be worked on again.
    Revived {
        at: Millis,
    },
}

impl Ledger {
    /// An event that does not fit, such as a discard of changes that have landed, alters nothing.
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Captured(set) if set.is_empty() => self.forget_waiting_set(),
            Event::Captured(set) => self.make_current(set),
            Event::Revised(set) => self.revise(set),
            Event::Marked(paths) => self.marked = paths,
            Event::Judged(new) => {
                self.judgements.retain(|old| (&old.trees, &old.left_out) != (&new.trees, &new.left_out));
                self.judgements.push(new);
            }
            Event::Held(hold) if self.is_discarded || self.waiting().is_some() => self.hold = Some(hold),
            Event::Held(_) => {}
            Event::Released => self.hold = None,
            Event::Landed(part) => {
                self.moved(part.at);
                self.is_discarded = false;
                self.landed.push(LandedPart { set: self.current, part });
            }
            Event::Withdrawn { part, at } => self.withdraw(part, at),
            Event::Discarded { at } => self.discard(at),
            Event::Revived { at } if self.is_discarded => {
                self.is_discarded = false;
                self.moved_at = at;
            }
            Event::Revived { .. } => {}
        }
    }

    fn moved(&mut self, at: Millis) {
        self.moved_at = at;
        self.hold = None;
    }

    fn make_current(&mut self, set: ChangeSet) {
        self.current = Some(self.sets.len());
        self.sets.push(set);
        self.is_discarded = false;
        self.moved(0);
    }

    /// Changes that have landed or were discarded stay, so that they can still be undone or applied.
    fn forget_waiting_set(&mut self) {
        if self.waiting().is_some() && self.current_parts().next().is_none() {
            self.current = None;
            self.moved(0);
        }
    }

    fn revise(&mut self, set: ChangeSet) {
        let Some(earlier) = self.current else { return };
        self.make_current(set);
        for landed in self.landed.iter_mut().filter(|landed| landed.set == Some(earlier)) {
            landed.set = self.current;
        }
    }

    fn withdraw(&mut self, part: usize, at: Millis) {
        if part < self.landed.len() && self.landed.remove(part).set == self.current {
            self.moved(at);
        }
    }

    /// Of changes that have partly landed, the rest is left out from now on.
    fn discard(&mut self, at: Millis) {
        if self.waiting().is_none() {
            return;
        }
        let rest = self.waiting_paths();
        let current = self.current;
        match self.landed.iter_mut().rfind(|landed| landed.set == current) {
            Some(landed) => landed.part.left_out.extend(rest),
            None => self.is_discarded = true,
        }
        self.moved(at);
    }

    /// Every change set, oldest first.
    pub fn history(&self) -> &[ChangeSet] {
        &self.sets
    }

    pub fn current_set(&self) -> Option<&ChangeSet> {
        self.sets.get(self.current?)
    }

    /// The current change set, if any of it waits.
    pub fn waiting(&self) -> Option<&ChangeSet> {
        let has_landed = self.current_parts().next().is_some();
        let waits = !self.is_discarded && (!has_landed || !self.waiting_paths().is_empty());
        self.current_set().filter(|_| waits)
    }

    pub fn is_discarded(&self) -> bool {
        self.is_discarded
    }

    /// Whether all of the current change set has landed, apart from what was left out.
    pub fn has_landed(&self) -> bool {
        self.current.is_some() && !self.is_discarded && self.waiting().is_none()
    }

    /// Every part with its index, oldest first.
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = (usize, &Part)> {
        self.landed.iter().map(|landed| &landed.part).enumerate()
    }

    /// The parts of the current change set.
    pub fn current_parts(&self) -> impl DoubleEndedIterator<Item = (usize, &Part)> {
        self.parts().filter(|(index, _)| self.is_of_current_set(*index))
    }

    pub fn is_of_current_set(&self, part: usize) -> bool {
        self.current.is_some() && self.landed[part].set == self.current
    }

    /// The files of the current change set that have landed anywhere.
    pub fn landed_paths(&self) -> Paths {
        self.current_parts().flat_map(|(_, part)| &part.paths).cloned().collect()
    }

    /// The files of the current change set that land only if the user names them.
    pub fn left_out(&self) -> Paths {
        let landed = self.landed_paths();
        let is_excluded = |path: &PathBuf| {
            self.marked.contains(path) || self.current_parts().any(|(_, part)| part.left_out.contains(path))
        };
        self.current_paths().filter(|path| is_excluded(path) && !landed.contains(*path)).cloned().collect()
    }

    /// The files of the current change set that have neither landed nor been left out.
    pub fn waiting_paths(&self) -> Paths {
        let settled = &self.landed_paths() | &self.left_out();
        self.current_paths().filter(|path| !settled.contains(*path)).cloned().collect()
    }

    fn current_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.current_set().into_iter().flat_map(|set| &set.files).map(|file| &file.path)
    }

    /// The latest verdict on the change set with these trees, less the files that are `left_out`.
    pub fn judgement_on(&self, trees: &Trees, left_out: &Paths) -> Option<&Judgement> {
        self.judgements.iter().find(|one| one.trees == *trees && one.left_out == *left_out)
    }

    /// The latest verdict on the current change set, as it would land.
    pub fn judgement(&self) -> Option<&Judgement> {
        self.judgement_on(&self.current_set()?.trees, &self.left_out())
    }

    pub fn hold(&self) -> Option<&Hold> {
        self.hold.as_ref()
    }

    /// When the current change set was last applied, taken back or discarded, or 0 if it never was.
    pub fn moved_at(&self) -> Millis {
        self.moved_at
    }
}
