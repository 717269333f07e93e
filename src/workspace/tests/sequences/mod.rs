//! Random repositories, and random steps by the user, two agents and their checks. After every step, all that is the
//! user's is as it was, apart from what was landed. At the end, all work that waits is landed.
//!
//! `SEQUENCES=100..200` picks the seeds.

mod checked;
mod choices;
mod landings;
mod runs;

use super::random::{FUNCTIONS, only_files, tracked};
use super::*;
use crate::model::Target;
use choices::Dice;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

const QUICK_SEEDS: std::ops::Range<u64> = 0..3;
const SLOW_SEEDS: std::ops::Range<u64> = 3..20;
const STEPS: usize = 7;

/// Every line of the first commit is a number, and every line that is written later a word with its author's name.
/// None occurs twice, so each can be followed through renames, merges and filters.
type Lines = BTreeSet<String>;

fn lines(files: &Files) -> Lines {
    let all = files.values().flat_map(|(_, bytes)| bytes.split(|&byte| byte == b'\n'));
    let is_followed = |line: &String| line.starts_with("by-") || line.parse::<u32>().is_ok();
    all.map(git::line).filter(is_followed).collect()
}

fn lines_in_two_files(files: &Files) -> Lines {
    let mut met = Lines::new();
    let all = files.iter().flat_map(|(path, file)| lines(&[(path.clone(), file.clone())].into()));
    all.filter(|line| !met.insert(line.clone())).collect()
}

/// What an agent has done since its worktree was last made afresh.
#[derive(Clone, Default)]
struct Work {
    /// What the worktree had at first, what it has ever had, and its files when the agent last stopped.
    given: Lines,
    seen: Lines,
    files: Files,
    /// With `core.ignoreStat`, a file that the user has moved is given under both names. Its lines cannot be followed.
    given_twice: Lines,
    /// Lines of the first commit that the agent has deleted, and the files that its edits have changed.
    deleted: Lines,
    edited: BTreeSet<PathBuf>,
    own: Lines,
}

struct Worker {
    agent: Agent,
    /// Waiting, or discarded.
    work: Option<Work>,
    is_waiting: bool,
    /// A resolve has left it conflicts.
    is_unsettled: bool,
    landed: Option<landings::Landed>,
}

struct Sequence {
    dice: Dice,
    project: Project,
    workers: Vec<Worker>,
    /// As it must be after the next step of Offshoot's.
    state: UsersState,
    /// All that the user's files have ever had.
    users_lines: Lines,
    keeps_deleted_lines: bool,
    is_sparse: bool,
}

impl Sequence {
    fn new(seed: u64) -> Sequence {
        let mut dice = Dice::new(seed);
        let (first, then) = dice.repository();
        println!("repository: {first}\n{then}");
        let project = Project::new(&first);
        let first_lines = lines(&project.files());
        project.user(&format!("{FUNCTIONS}\n{then}"));
        let mut worker = || {
            let (agent, _) = project.plan(dice.pick(&[WorktreeFrom::Head, WorktreeFrom::Working]));
            println!("{} starts from {:?}", agent.name, agent.spec.worktree.as_ref().unwrap().from);
            Worker { agent, work: None, is_waiting: false, is_unsettled: false, landed: None }
        };
        let (workers, state) = (vec![worker(), worker()], project.state());
        let (users_lines, keeps_deleted_lines) = (&first_lines | &lines(&state.files), first.contains("union"));
        Sequence { dice, project, workers, state, users_lines, keeps_deleted_lines, is_sparse: then.contains("sparse") }
    }

    fn play(&mut self) {
        for _ in 0..STEPS {
            let who = self.dice.pick(&[0, 0, 1]);
            match self.dice.below(10) {
                0..3 => {
                    let script = self.dice.users_script();
                    self.user(&script);
                }
                3 if self.workers[who].is_waiting => self.try_out(who),
                _ => self.offshoot(who),
            }
        }
        (0..self.workers.len()).for_each(|who| self.land_at_last(who));
        // By itself, git 2.38 can leave a sparse index that names a tree which it has not written yet.
        self.project.user("git write-tree || :; git fsck --connectivity-only --no-dangling");
    }

    fn user(&mut self, script: &str) {
        println!("user: {script}");
        // No person commits in the same second as their agent.
        let time = 1_000_000_000 + self.dice.below(100_000_000);
        self.project.user(&format!("export GIT_AUTHOR_DATE='{time} +0000'; {FUNCTIONS}\n{script}"));
        self.accept_state();
    }

    fn accept_state(&mut self) {
        self.state = self.project.state();
        self.users_lines.extend(lines(&self.state.files));
    }

    fn offshoot(&mut self, who: usize) {
        let worker = &self.workers[who];
        match (worker.work.is_some(), worker.landed.is_some(), self.dice.below(10)) {
            (true, _, 0..3) => drop(self.apply(who, Target::Files)),
            (true, _, 3) => drop(self.apply(who, Target::Commit)),
            (true, _, 4) => {
                let name = self.dice.word("branch");
                self.apply(who, Target::Branch(name));
            }
            (true, _, 5) => self.discard(who),
            (true, _, 6) => self.resolve(who),
            (false, true, 0..6) | (true, true, 7) => self.undo(who),
            _ => self.run(who),
        }
    }

    /// The user has the agent's branch checked out for one step.
    fn try_out(&mut self, who: usize) {
        let branch = record(&self.workers[who].agent).branch;
        let how = self.dice.pick(&["", "--detach"]);
        self.user(&format!(
            "git add -A --sparse; git commit -qm aside --allow-empty; git checkout -qB back
            git checkout -qf {how} {branch} || :"
        ));
        if self.dice.one_in(4) {
            self.discard(who)
        } else {
            self.run(who)
        }
        self.user("git checkout -qf back");
    }

    /// Also checks that git cannot collect any change set.
    fn assert_untouched(&self) {
        let (state, pins) = UsersState::with_pins(&self.project);
        state.assert_is(&self.state);
        for set in self.workers.iter().flat_map(|worker| record(&worker.agent).ledger.history().to_vec()) {
            assert!(set.pairs.values().all(|pair| pins.contains(&*pair.base) && pins.contains(&*pair.tip)));
        }
    }
}

/// Plays every seed, also after one has failed.
fn play_each(usual_seeds: std::ops::Range<u64>, play: impl Fn(u64)) {
    let seeds = std::env::var("SEQUENCES").map_or(usual_seeds, |seeds| {
        let (first, end) = seeds.split_once("..").expect("SEQUENCES is a range, such as 0..100");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let fails = |seed: &u64| {
        println!("\nSequence {seed}");
        catch_unwind(AssertUnwindSafe(|| play(*seed))).is_err()
    };
    let failed: Vec<_> = seeds.filter(fails).collect();
    assert!(failed.is_empty(), "These seeds fail: {failed:?}");
}

#[test]
fn no_sequence_loses_work_or_harms_the_user() {
    play_each(QUICK_SEEDS, |seed| Sequence::new(seed).play());
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_more_sequences() {
    play_each(SLOW_SEEDS, |seed| Sequence::new(seed).play());
}
