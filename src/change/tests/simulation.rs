//! Plays every event on a ledger in random orders, beside a world that knows the truth: which files are where, and which
//! checks have really run. The standing must never say more than that world knows, and each step that it invites must
//! have something to do. Each planted bug must be caught.

use crate::change::facts::{Comparison, Facts, Sighting};
use crate::change::ledger::{Event, Hold, Judgement, Ledger, Part, Paths};
use crate::change::standing::standing;
use crate::change::verdict::{CommandsId, Subject};
use crate::model::{
    Agent, ChangeSet, ChangedFile, ChangesState, Check, CommitId, Confidence, LandAction, LandedCommit, Obstacle, Pair,
    Place, Proof, Standing, Target, TreeId, Trees,
};
use anyhow::{Result, ensure};
use std::collections::HashMap;
use std::path::PathBuf;

const SEEDS: u64 = 1500;
const STEPS: usize = 25;
const FILES: [&str; 3] = ["x", "y", "z"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Bug {
    /// A verdict is filed under whatever change set is current when it comes.
    VerdictForCurrentSet,
    HandEditsUnseen,
    SettingsUnread,
    /// "Applied" is a flag, and git is not asked.
    GitUnasked,
    /// A landing of some files counts for all.
    WholeSetLanded,
    /// The agent's own pass is shown for files that were landed without a check.
    OwnPassAfterLanding,
    /// A pass is kept for files that have changed since.
    PassOutlivesFiles,
}

/// What the world knows of one landing.
#[derive(Clone)]
struct PastLanding {
    version: u32,
    paths: Paths,
    is_there: bool,
    /// The state of the user's files that passed, if a check ran.
    passed_on: Option<u32>,
}

#[derive(Default)]
struct World {
    dice: u64,
    bug: Option<Bug>,
    ledger: Ledger,
    /// Counts the change sets. The worktree has `edited`, if that is set.
    versions: u32,
    current: Option<u32>,
    edited: Option<u32>,
    is_discarded: bool,
    marked: Paths,
    /// The check's command is this number, and none for 0.
    command: u32,
    /// Changes with each write to the user's files.
    files: u32,
    landings: Vec<PastLanding>,
    /// What the latest run has said, by the version, the files left out and the command.
    said: HashMap<(u32, Paths, u32), bool>,
    now: u64,
}

fn trees(version: u32) -> Trees {
    [(PathBuf::new(), TreeId::new(version.to_string()))].into()
}

fn set(version: u32) -> ChangeSet {
    let file = |name: &str| ChangedFile { path: name.into(), renamed_from: None, lines: Some((version.into(), 0)) };
    ChangeSet { trees: trees(version), files: FILES.map(file).into(), ..ChangeSet::default() }
}

fn commands(command: u32) -> Option<CommandsId> {
    let mut agent = Agent::default();
    agent.spec.check = (command > 0).then(|| command.to_string());
    CommandsId::of(&agent)
}

impl World {
    fn below(&mut self, end: u64) -> u64 {
        self.dice = self.dice.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.dice >> 33) % end
    }

    fn some_files(&mut self) -> Paths {
        FILES.iter().filter(|_| self.below(3) == 0).map(PathBuf::from).collect()
    }

    fn has(&self, bug: Bug) -> bool {
        self.bug == Some(bug)
    }

    fn of_current(&self) -> impl Iterator<Item = &PastLanding> {
        self.landings.iter().filter(|one| one.is_there && Some(one.version) == self.current)
    }

    fn landed(&self) -> Paths {
        self.of_current().flat_map(|one| one.paths.clone()).collect()
    }

    fn left_out(&self) -> Paths {
        &self.marked - &self.landed()
    }

    fn waiting(&self) -> Paths {
        &(&set(0).file_paths() - &self.landed()) - &self.marked
    }

    fn capture(&mut self, version: u32) {
        self.current = Some(version);
        self.edited = None;
        self.is_discarded = false;
        self.ledger.apply(Event::Captured(set(version)));
    }

    /// Every action begins so: with the worktree, and with what git still finds.
    fn look(&mut self) {
        self.edited.into_iter().for_each(|version| self.capture(version));
        for index in (0..self.landings.len()).rev() {
            if !self.landings[index].is_there {
                self.landings.remove(index);
                self.ledger.apply(Event::Withdrawn { part: index, at: self.now });
            }
        }
    }

    /// The agent may finish other work while the check runs.
    fn judge(&mut self) {
        self.look();
        let Some(version) = self.current.filter(|_| self.command > 0) else { return };
        let passed = self.below(3) > 0;
        let left_out = self.left_out();
        self.said.insert((version, left_out.clone(), self.command), passed);
        if self.below(4) == 0 {
            self.versions += 1;
            self.capture(self.versions);
        }
        let filed = if self.has(Bug::VerdictForCurrentSet) { self.current.unwrap() } else { version };
        let subject = Subject { commands: commands(self.command).unwrap(), ..Subject::default() };
        let check = Check { passed, ..Check::default() };
        self.ledger.apply(Event::Judged(Judgement { trees: trees(filed), left_out, subject, check }));
    }

    fn land(&mut self) {
        self.look();
        let Some(version) = self.current else { return };
        let picked = self.some_files();
        let paths = if picked.is_empty() { self.waiting() } else { &picked - &self.landed() };
        if paths.is_empty() {
            return;
        }
        if self.below(5) == 0 {
            let check = Check::default();
            let together =
                Obstacle::FailsTogether { agent: None, applied_since: Vec::new(), check, is_unchecked_alone: true };
            let obstacle = if self.command > 0 { together } else { Obstacle::Conflicts(Vec::new()) };
            return self.ledger.apply(Event::Held(Hold::in_files(obstacle, commands(self.command))));
        }
        self.files += 1;
        let is_checked = self.command > 0 && self.below(3) > 0;
        let own_pass =
            self.ledger.judgement().is_some_and(|one| one.check.passed) && self.has(Bug::OwnPassAfterLanding);
        let proof = match is_checked || own_pass {
            true => Proof::Passed { check: Check { passed: true, ..Check::default() }, files: trees(self.files) },
            false if self.command == 0 => Proof::NoCheck,
            false => Proof::Skipped,
        };
        let target = [Target::Files, Target::Commit, Target::Branch("b".into())][self.below(3) as usize].clone();
        let pair = Pair { base: CommitId::default(), tip: CommitId::default() };
        let commit =
            (target != Target::Files).then(|| LandedCommit { branch: String::new(), pair, made_branch: false });
        let entered = if self.has(Bug::WholeSetLanded) { set(0).file_paths() } else { paths.clone() };
        self.ledger.apply(Event::Landed(Part {
            paths: entered,
            target,
            commit,
            proof,
            at: self.now,
            ..Part::default()
        }));
        self.landings.push(PastLanding { version, paths, is_there: true, passed_on: is_checked.then_some(self.files) });
        self.is_discarded = false;
    }

    fn step(&mut self) {
        self.now += 1;
        match self.below(13) {
            0 => {
                self.versions += 1;
                self.capture(self.versions);
            }
            1 if self.current.is_some() => {
                self.versions += 1;
                self.edited = Some(self.versions);
            }
            2..5 => self.judge(),
            5..8 => self.land(),
            8 => {
                self.look();
                if self.landings.pop().is_some() {
                    self.files += 1;
                    self.ledger.apply(Event::Withdrawn { part: self.landings.len(), at: self.now });
                }
            }
            9 if !self.landings.is_empty() => {
                let index = self.below(self.landings.len() as u64) as usize;
                self.landings[index].is_there &= self.below(2) == 0;
                self.files += 1;
            }
            10 => {
                self.marked = self.some_files();
                self.ledger.apply(Event::Marked(self.marked.clone()));
            }
            11 => self.command = self.below(3) as u32,
            _ => self.rarely(),
        }
    }

    fn rarely(&mut self) {
        self.look();
        let is_untouched = self.current.is_some() && self.of_current().next().is_none();
        match self.below(6) {
            0 | 1 if is_untouched => {
                self.is_discarded = true;
                self.ledger.apply(Event::Discarded { at: self.now });
            }
            2 => {
                self.is_discarded = false;
                self.ledger.apply(Event::Revived { at: self.now });
            }
            3 => {
                self.current.take_if(|_| is_untouched && !self.is_discarded);
                self.ledger.apply(Event::Captured(ChangeSet::default()));
            }
            4 if self.current.is_some() => {
                self.versions += 1;
                let earlier = self.current.replace(self.versions);
                self.is_discarded = false;
                self.landings
                    .iter_mut()
                    .filter(|one| Some(one.version) == earlier)
                    .for_each(|one| one.version = self.versions);
                self.ledger.apply(Event::Revised(set(self.versions)));
            }
            _ => self.ledger.apply(Event::Released),
        }
    }

    fn facts(&self) -> Facts {
        let sighting = |((_, part), landing): ((usize, &Part), &PastLanding)| match landing.is_there
            || self.has(Bug::GitUnasked)
        {
            true => {
                let is_same = matches!(&part.proof, Proof::Passed { files, .. } if *files == trees(self.files));
                Sighting { is_as_checked: is_same || self.has(Bug::PassOutlivesFiles), ..Sighting::expected(part) }
            }
            false => Sighting::default(),
        };
        Facts {
            has_check: self.command > 0,
            commands: Some(commands(self.command).unwrap_or_default()).filter(|_| !self.has(Bug::SettingsUnread)),
            edited: self.edited.filter(|_| !self.has(Bug::HandEditsUnseen)).map(set),
            sightings: self.ledger.parts().zip(&self.landings).map(sighting).collect(),
            comparison: Some(Comparison::default()),
            ..Facts::default()
        }
    }

    fn referee(&self) -> Result<()> {
        let mut stored: Ledger = serde_json::from_str(&serde_json::to_string(&self.ledger)?)?;
        stored.apply(Event::Marked(self.marked.clone()));
        ensure!(stored == self.ledger, "The ledger does not outlast its file");
        let found = standing(&self.ledger, &self.facts());
        ensure!(found.is_some() == self.current.is_some(), "Changes are lost, or made up");
        let Some(found) = found else { return Ok(()) };
        let latest = self.of_current().last().filter(|_| self.edited.is_none());
        let expected = match latest {
            Some(_) if self.waiting().is_empty() => ChangesState::Applied,
            None if self.is_discarded && self.edited.is_none() => ChangesState::Discarded,
            _ => ChangesState::Waiting,
        };
        ensure!(found.state() == expected, "{:?} is shown for {expected:?}", found.place);
        self.referee_pass(&found, latest)?;
        ensure!(!found.invites(LandAction::Undo) || latest.is_some(), "There is nothing to undo");
        for action in [LandAction::Apply, LandAction::Resolve, LandAction::Check, LandAction::Discard] {
            ensure!(!found.invites(action) || expected == ChangesState::Waiting, "Nothing waits for {action:?}");
        }
        ensure!(found.place != Place::Waiting || latest.is_none(), "What has landed is not shown");
        ensure!(found.blocker.is_none() || found.is_waiting(), "Nothing is left to block");
        Ok(())
    }

    fn referee_pass(&self, found: &Standing, latest: Option<&PastLanding>) -> Result<()> {
        let left_out = if self.edited.is_some() { self.marked.clone() } else { self.left_out() };
        let own = self.said.get(&(self.edited.or(self.current).unwrap(), left_out, self.command)).copied();
        let has_passed = match found.state() {
            ChangesState::Applied => latest.is_some_and(|one| one.passed_on == Some(self.files)),
            _ => own == Some(true),
        };
        let is_shown_as_passed = found.check().is_some_and(|check| check.passed);
        ensure!(!is_shown_as_passed || has_passed, "A pass is shown that was not run on this subject");
        ensure!(!matches!(found.confidence, Confidence::Failed(_)) || own == Some(false), "A stale failure is shown");
        Ok(())
    }
}

fn play(seed: u64, bug: Option<Bug>) -> Result<()> {
    let mut world = World { dice: seed, bug, command: 1, ..World::default() };
    for _ in 0..STEPS {
        world.step();
        world.referee()?;
    }
    Ok(())
}

#[test]
fn the_standing_never_says_more_than_is_true() {
    for seed in 0..SEEDS {
        play(seed, None).unwrap_or_else(|error| panic!("Seed {seed}: {error}"));
    }
}

#[test]
fn the_simulation_catches_each_planted_bug() {
    use Bug::*;
    let bugs = [
        VerdictForCurrentSet,
        HandEditsUnseen,
        SettingsUnread,
        GitUnasked,
        WholeSetLanded,
        OwnPassAfterLanding,
        PassOutlivesFiles,
    ];
    for bug in bugs {
        assert!((0..SEEDS).any(|seed| play(seed, Some(bug)).is_err()), "{bug:?} goes unnoticed");
    }
}
