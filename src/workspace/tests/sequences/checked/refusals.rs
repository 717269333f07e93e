//! The causes that the model accepts for a landing that does not happen.

use super::applies::{Expected, Request};
use super::*;
use crate::model::Refusal;

pub struct Case<'a> {
    pub who: usize,
    pub view: &'a View,
    pub request: &'a Request,
    pub expected: Expected,
    /// The base, and then the tree after each change that has landed.
    pub trees: &'a [Tree],
    pub checkout: &'a Checkout,
}

impl Case<'_> {
    /// A commit also writes to the user's files.
    fn conflicts_in(&self, files: &[PathBuf]) -> bool {
        let users = (self.request.target == Target::Commit).then_some(&self.checkout.files);
        let conflicts = |edit| self.trees.iter().chain(users).any(|tree| tree.conflicts_with(edit));
        self.expected.all().any(|edit| files.contains(&file_of(edit.slot)) && conflicts(edit))
    }

    /// What would land, with an applied change as it stands.
    fn edits(&self) -> Vec<Edit> {
        let as_it_stands = |edit: &Edit| Edit { new: self.checkout.files.get(edit.slot), ..edit.clone() };
        let waiting = self.expected.possible.iter().chain(&self.expected.due).cloned();
        self.expected.applied.iter().map(as_it_stands).chain(waiting).collect()
    }

    fn fails_merged(&self) -> bool {
        let edits = self.edits();
        let fails = |tree: &Tree| !tree.with(&edits).passes() || !tree.with(self.expected.all()).passes();
        self.trees.iter().any(fails) || !self.trees[0].passes()
    }

    fn fails_alone(&self) -> bool {
        let landed = self.view.ledger.landed_paths();
        let is_in = |edit: &&Edit| {
            landed.contains(&file_of(edit.slot)) || self.request.paths.takes(edit.slot, &self.view.left_out)
        };
        !self.view.base.with(self.view.work.iter().filter(is_in)).passes()
    }

    fn is_uncommitted(&self, files: &[PathBuf]) -> bool {
        let differing = self.trees[0].edits_to(&self.checkout.files);
        files.iter().all(|file| differing.iter().any(|edit| file_of(edit.slot) == *file))
    }

    fn lacks_foundation(&self) -> bool {
        !self.view.foundation.iter().all(|edit| self.trees[0].has(edit))
    }
}

impl Life {
    pub fn explains(&self, landing: &Landing, case: &Case) -> bool {
        let Case { view, request, expected, checkout, .. } = case;
        match landing {
            Landing::Held(obstacle) => self.explains_obstacle(obstacle, case),
            Landing::NoChanges => view.work.is_empty(),
            Landing::Refused(Refusal::AllLeftOut | Refusal::NoPathMatches(_)) => {
                !view.work.iter().any(|edit| request.paths.takes(edit.slot, &view.left_out))
            }
            Landing::Refused(Refusal::NothingForBranch) => checkout.topic.is_none() && expected.due.is_empty(),
            Landing::Refused(Refusal::BranchTaken(_)) => {
                let went_there = |worker: &Worker| {
                    record(&worker.agent).ledger.parts().any(|(_, part)| part.target == request.target)
                };
                checkout.topic.is_some() && !self.workers.iter().any(went_there)
            }
            _ => false,
        }
    }

    fn explains_obstacle(&self, obstacle: &Obstacle, case: &Case) -> bool {
        let Case { request, expected, checkout, .. } = case;
        let first = self.workers[case.who].first.map(|first| &self.workers[first].agent.name);
        if request.is_forced && obstacle.check().is_some() {
            return false;
        }
        match obstacle {
            Obstacle::Conflicts(files) | Obstacle::ConflictsOnBranch { files, .. } => case.conflicts_in(files),
            Obstacle::ConflictsWith { files, .. } => request.workers.len() > 1 && case.conflicts_in(files),
            Obstacle::NeedsUncommitted { files, check: None } => case.is_uncommitted(files) && case.conflicts_in(files),
            Obstacle::NeedsUncommitted { files, .. } => case.is_uncommitted(files) && case.fails_merged(),
            Obstacle::Entangled(files) => {
                let is_edited = |edit: &Edit| files.contains(&file_of(edit.slot)) && !checkout.files.has(edit);
                !expected.applied.is_empty() && (case.conflicts_in(files) || case.view.all_edits().any(is_edited))
            }
            Obstacle::Staged(files) => {
                let staged = checkout.head.edits_to(&checkout.index);
                files.iter().all(|file| staged.iter().any(|edit| file_of(edit.slot) == *file))
            }
            Obstacle::FailsAlone(_) => case.fails_alone(),
            Obstacle::FailsTogether { .. } => case.fails_merged(),
            Obstacle::NoSoundBase(_) => !case.trees[0].passes(),
            Obstacle::NeedsFirst(name) | Obstacle::FirstOnBranch { first: name, .. } | Obstacle::Outdated(name) => {
                first == Some(name) && case.lacks_foundation()
            }
            _ => false,
        }
    }
}
