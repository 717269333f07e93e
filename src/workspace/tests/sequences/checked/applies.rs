//! What an apply must write, and what it may.

use super::*;
use crate::change::ledger::Paths;
use crate::model::{Caveat, Proof};
use crate::workspace::land::queue::{self, Strictness};

#[derive(Clone, Debug)]
pub struct Request {
    pub workers: Vec<usize>,
    pub target: Target,
    pub paths: Pick,
    pub is_forced: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pick {
    All,
    Only(PathBuf),
    Without(PathBuf),
}

impl Pick {
    fn pathspecs(&self) -> Vec<String> {
        match self {
            Pick::All => Vec::new(),
            Pick::Only(file) => vec![file.display().to_string()],
            Pick::Without(file) => vec![format!(":!{}", file.display())],
        }
    }

    pub fn allows(&self, file: &Path) -> bool {
        match self {
            Pick::All => true,
            Pick::Only(named) => named == file,
            Pick::Without(named) => named != file,
        }
    }

    pub fn takes(&self, slot: Slot, left_out: &Paths) -> bool {
        let file = file_of(slot);
        self.allows(&file) && (matches!(self, Pick::Only(_)) || !left_out.contains(&file))
    }
}

/// What a landing of one agent's changes does to the tree that it builds on.
#[derive(Debug, Default)]
pub struct Expected {
    /// It has to make these.
    pub due: Vec<Edit>,
    /// It may make these, where the model cannot tell whether they are still to land.
    pub possible: Vec<Edit>,
    /// It commits these as they stand in the user's files.
    pub applied: Vec<Edit>,
}

impl Expected {
    pub fn of(view: &View, request: &Request, base: &Tree, checkout: &Checkout) -> Expected {
        let mut expected = Expected::default();
        let is_commit = request.target != Target::Files;
        let is_on_branch = |part: &view::Landed| matches!(part.target, Target::Branch(_));
        let is_applied = |part: &&view::Landed| {
            is_commit && !is_on_branch(part) && checkout.files.presence(&part.edits) != Presence::Gone
        };
        let applied = Vec::from_iter(view.parts.iter().filter(is_applied));
        let allowed = |edit: &&Edit| request.paths.allows(&file_of(edit.slot));
        expected.applied = applied.iter().flat_map(|part| &part.edits).filter(allowed).cloned().collect();
        // A commit of an applied change holds what the user has taken of it, and no more.
        let commits_applied = applied.iter().any(|part| part.is_current) && !matches!(request.paths, Pick::Only(_));
        for edit in view.work.iter().filter(|edit| request.paths.takes(edit.slot, &view.left_out)) {
            let covers = |part: &&view::Landed| part.paths.contains(&file_of(edit.slot));
            let parts = Vec::from_iter(view.current_parts().filter(covers));
            let is_there = |part: &&view::Landed| match base.presence(&part.edits) {
                Presence::Unclear => part.target == Target::Files && !is_commit,
                presence => presence == Presence::There,
            };
            let is_unclear = |part: &&view::Landed| base.presence(&part.edits) == Presence::Unclear;
            let is_surely_applied = |part: &&view::Landed| {
                is_applied(part)
                    && (part.target == Target::Files || checkout.files.presence(&part.edits) == Presence::There)
            };
            // A file lands again if the user has made it what it was. The model knows only the change's own words in it.
            let is_restored = |part: &&view::Landed| {
                let mut in_file = part.edits.iter().filter(|other| other.slot.0 == edit.slot.0);
                in_file.all(|other| base.get(other.slot) == other.old)
            };
            if !is_commit && parts.iter().any(is_there) && parts.iter().any(is_restored) {
                expected.possible.push(edit.clone());
            } else if parts.iter().any(is_there) && !is_commit || parts.iter().any(is_surely_applied) {
                continue;
            } else if parts.iter().any(|part| is_there(part) || is_unclear(part)) || commits_applied {
                expected.possible.push(edit.clone());
            } else {
                expected.due.push(edit.clone());
            }
        }
        // Later work brings along the earlier, if that is only on a branch.
        let earlier = view.parts.iter().filter(|part| !part.is_current && is_on_branch(part));
        expected.possible.extend(earlier.flat_map(|part| part.edits.clone()));
        expected
    }

    pub fn all(&self) -> impl Iterator<Item = &Edit> {
        self.applied.iter().chain(&self.possible).chain(&self.due)
    }
}

pub fn any_target(dice: &mut Dice) -> Target {
    match dice.below(7) {
        0..3 => Target::Files,
        3 | 4 => Target::Commit,
        _ => Target::Branch(TOPIC.into()),
    }
}

impl Life {
    pub fn apply_some(&mut self, who: usize) {
        let others = (0..self.workers.len()).filter(|&other| other != who && self.dice.one_in(3));
        let mut workers = Vec::from_iter(others.chain([who]));
        workers.sort();
        let work = self.view(who, &self.checkout()).work;
        let file = work.get(self.dice.below(work.len().max(1))).map(|edit| file_of(edit.slot));
        let paths = match file.filter(|_| workers.len() == 1 && self.dice.one_in(2)) {
            Some(file) if self.dice.one_in(2) => Pick::Only(file),
            Some(file) => Pick::Without(file),
            None => Pick::All,
        };
        let target = if self.dice.one_in(2) { self.usual_target.clone() } else { any_target(&mut self.dice) };
        let request = Request { workers, target, paths, is_forced: false };
        let landings = self.apply(&request);
        let held = request.workers.iter().zip(landings).find_map(|(&who, landing)| match landing {
            Landing::Held(obstacle) => Some((who, obstacle)),
            _ => None,
        });
        if let Some((who, obstacle)) = held.filter(|_| !self.dice.one_in(4)) {
            self.follow_advice(who, obstacle, Request { workers: vec![who], ..request });
        }
    }

    pub fn apply(&mut self, request: &Request) -> Vec<Landing> {
        let before = self.checkout();
        let views = Vec::from_iter(request.workers.iter().map(|&who| self.view(who, &before)));
        let agents = Vec::from_iter(request.workers.iter().map(|&who| self.workers[who].agent.clone()));
        let options = ApplyOptions { target: request.target.clone(), paths: request.paths.pathspecs(), message: None };
        let strictness = if request.is_forced { Strictness::Nothing } else { Strictness::Merged };
        let landings = queue::apply(&agents, &options, strictness, &TestShell::default(), &Job::default());
        println!("{request:?} on {before:?}");
        let after = self.checkout();

        let base = self.base_of(request, &before, &after, &landings);
        let mut trees = vec![base.clone()];
        let mut files = before.files.clone();
        let mut order = Vec::from_iter(request.workers.iter().zip(&views).zip(&landings));
        order.sort_by_key(|((who, _), landing)| self.place_in_landing(**who, landing));
        for ((&who, view), landing) in order {
            let expected = Expected::of(view, request, &base, &before);
            println!("    {who}: {landing:?}\n    {expected:?}");
            let tree = trees.last().unwrap();
            let next = match landing {
                Landing::Applied { commit: Some(commit), .. } => self.tree(&commit.pair.tip),
                Landing::Applied { files, .. } if request.target == Target::Files => {
                    let written = expected.possible.iter().filter(|edit| files.contains(&file_of(edit.slot)));
                    tree.with(written.chain(&expected.due))
                }
                Landing::Applied { .. } | Landing::AlreadyApplied => tree.clone(),
                _ => {
                    let case = refusals::Case { who, view, request, expected, trees: &trees, checkout: &before };
                    assert!(self.explains(landing, &case), "The model knows no cause");
                    continue;
                }
            };
            self.assert_step(view, &expected, tree, &next, &before);
            if !matches!(request.target, Target::Branch(_)) {
                write_to_files(&mut files, &expected, &tree.edits_to(&next));
            }
            let owed = &mut self.workers[who].owed;
            owed.retain(|slot, word| next.get(*slot) != *word);
            trees.push(next);
        }
        assert_eq!(after.files, files);
        assert_eq!(
            after.base(&request.target),
            if trees.len() > 1 { trees.last().unwrap() } else { before.base(&request.target) }
        );
        assert!(request.target == Target::Commit || (&after.head, &after.index) == (&before.head, &before.index));
        if !request.is_forced {
            self.assert_proofs(&landings, &trees, &request.target);
        }
        landings
    }

    /// A new branch may begin at the commit of a change that these are built on.
    fn base_of(&self, request: &Request, before: &Checkout, after: &Checkout, landings: &[Landing]) -> Tree {
        let first_commit = landings.iter().find_map(|landing| match landing {
            Landing::Applied { commit: Some(commit), .. } if commit.made_branch => Some(&commit.pair.base),
            _ => None,
        });
        assert_eq!(first_commit.is_some(), before.topic.is_none() && after.topic.is_some());
        first_commit.map_or_else(|| before.base(&request.target).clone(), |commit| self.tree(commit))
    }

    /// Refusals come last, when all that they may have met is known.
    fn place_in_landing(&self, who: usize, landing: &Landing) -> (u64, usize) {
        let ledger = record(&self.workers[who].agent).ledger;
        match (landing, ledger.parts().next_back()) {
            (Landing::Applied { .. }, Some((_, part))) => (part.at, part.position),
            (Landing::AlreadyApplied, _) => (0, 0),
            _ => (u64::MAX, 0),
        }
    }

    fn assert_step(&self, view: &View, expected: &Expected, tree: &Tree, next: &Tree, checkout: &Checkout) {
        for edit in &expected.due {
            let is_merged = checkout.head.has(edit);
            assert!(next.has(edit) || is_merged, "This did not land: {edit:?}");
        }
        let is_anothers = |slot| {
            let mut parts = self.workers.iter().flat_map(|worker| {
                Vec::from_iter(record(&worker.agent).ledger.parts().flat_map(|(_, part)| self.edits_of(&part.files)))
            });
            parts.any(|edit| edit.slot == slot && checkout.files.has(&edit))
        };
        for made in tree.edits_to(next) {
            let is_own = |edit: &Edit| edit.slot == made.slot && edit.new == made.new;
            let starts_here = |edit: &Edit| edit.slot == made.slot && edit.old == made.old;
            let is_work = expected.due.iter().chain(&expected.possible).any(is_own);
            let stands_so = expected.applied.iter().any(|edit| {
                edit.slot == made.slot && (checkout.files.has(&made) || is_own(edit) && is_anothers(made.slot))
            });
            assert!(is_work || stands_so, "This was not to land: {made:?}");
            assert!(view.all_edits().any(starts_here), "This was written over: {made:?}");
        }
        for edit in expected.applied.iter().filter(|edit| checkout.files.has(edit)) {
            let is_replaced = expected.due.iter().chain(&expected.possible).any(|later| later.slot == edit.slot);
            assert!(next.has(edit) || is_replaced, "This was not committed: {edit:?}");
        }
    }

    fn assert_proofs(&self, landings: &[Landing], trees: &[Tree], target: &Target) {
        let last = trees.last().unwrap();
        for landing in landings {
            let Landing::Applied { proof, commit, .. } = landing else { continue };
            match proof {
                Proof::Passed { check, .. } if matches!(check.caveats[..], [Caveat::OnSoundBase { .. }]) => {
                    assert!(!trees[0].passes(), "The base was sound");
                }
                Proof::Passed { .. } if *target == Target::Files => self.assert_has_passed(last),
                Proof::Passed { .. } => commit.iter().for_each(|one| self.assert_has_passed(&self.tree(&one.pair.tip))),
                Proof::PassedLater { .. } => assert!(last.passes() || !trees[0].passes()),
                Proof::NoCheck | Proof::Skipped => panic!("It has landed unchecked"),
            }
        }
    }
}

/// The user's files get only what is new to them, and lose nothing for it.
fn write_to_files(files: &mut Tree, expected: &Expected, made: &[Edit]) {
    for edit in made {
        let is_this = |own: &&Edit| own.slot == edit.slot && own.new == edit.new;
        if let Some(own) = expected.due.iter().chain(&expected.possible).find(is_this) {
            assert!(!files.conflicts_with(own) || !files.conflicts_with(edit), "The user loses a word to {own:?}");
            files.set(own.slot, own.new.clone());
        }
    }
}
