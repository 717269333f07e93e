//! Random lives of four agents' changes under a check: landings of several at once, with paths, to the files, a commit
//! or a branch, between undos, edits by hand and the user's own git. A model of the files says what each step may do.
//!
//! - A pass is shown only for a tree on which the check has passed, and a failure only for one that fails.
//! - No word of the user's or of an agent's is lost, and none that the user has taken out comes back.
//! - A refusal has a cause in the model, and the step that it advises gets past it.

mod advice;
mod applies;
mod refusals;
mod steps;
mod tree;
mod view;

use super::super::*;
use super::choices::Dice;
use crate::model::{ApplyOptions, Confidence, Place, Target};
use tree::{Edit, Presence, Slot, Tree, file_of};
use view::View;

const QUICK_SEEDS: std::ops::Range<u64> = 0..1;
const SLOW_SEEDS: std::ops::Range<u64> = 1..3;
const MANY_SEEDS: std::ops::Range<u64> = 3..16;
const STEPS: usize = 16;
const TOPIC: &str = "topic";

struct Worker {
    agent: Agent,
    /// The worker whose changes it starts from.
    first: Option<usize>,
    /// The words that it has written, and that have not landed or been given up yet.
    owed: BTreeMap<Slot, Option<String>>,
}

struct Life {
    dice: Dice,
    project: Project,
    workers: Vec<Worker>,
    /// Changes meet each other only where several of them land.
    usual_target: Target,
    trees: RefCell<BTreeMap<String, Tree>>,
}

/// All of the user's trees at one moment.
#[derive(Clone, Debug, PartialEq)]
struct Checkout {
    files: Tree,
    index: Tree,
    head: Tree,
    topic: Option<Tree>,
}

impl Checkout {
    /// What a landing builds on.
    fn base(&self, target: &Target) -> &Tree {
        match target {
            Target::Files => &self.files,
            Target::Commit => &self.head,
            Target::Branch(_) => self.topic.as_ref().unwrap_or(&self.head),
        }
    }
}

impl Life {
    fn new(seed: u64) -> Life {
        let mut project = Project::new(&format!("echo '*.ign' > .gitignore; : > ~/passed\n{}", Tree::first().script()));
        project.user("git tag first");
        project.check = Some(tree::CHECK.into());
        let mut dice = Dice::new(seed);
        let usual_target = applies::any_target(&mut dice);
        Life { dice, project, usual_target, workers: Vec::new(), trees: RefCell::default() }
    }

    fn play(&mut self) {
        self.spawn();
        self.spawn();
        for _ in 0..STEPS {
            let who = self.dice.below(self.workers.len());
            match self.dice.below(20) {
                0..7 => self.apply_some(who),
                7..10 => self.user_edits(who),
                10..13 => self.user_runs_git(who),
                13 | 14 => self.undo(who),
                15 | 16 if self.workers.len() < 4 => self.spawn(),
                15 | 17 => self.run(who),
                16 | 18 => self.edit_worktree(who),
                _ => self.discard(who),
            }
            self.assert_standings();
        }
    }

    fn git(&self) -> Git {
        Git::of_checkout(&self.project.path, &Job::default())
    }

    fn grep(&self, place: &str) -> Tree {
        Tree::of_matches(&self.git().text(&["grep", "-e", "^[0-9] ", place]).unwrap())
    }

    fn tree(&self, commit: &str) -> Tree {
        self.trees.borrow_mut().entry(commit.into()).or_insert_with(|| self.grep(commit)).clone()
    }

    fn checkout(&self) -> Checkout {
        let tips = self.git().text(&["for-each-ref", "--format=%(objectname)", "refs/heads/main", "refs/heads/topic"]);
        let mut tips = Vec::from_iter(tips.unwrap().lines().map(|tip| self.tree(tip))).into_iter();
        Checkout {
            files: Tree::of_folder(&self.project.path),
            index: self.grep("--cached"),
            head: tips.next().unwrap(),
            topic: tips.next(),
        }
    }

    #[track_caller]
    fn assert_has_passed(&self, tree: &Tree) {
        let passed = std::fs::read_to_string(self.project.path.with_file_name("passed")).unwrap();
        assert!(passed.lines().any(|line| line == tree.noted()), "The check never passed on {}", tree.noted());
    }

    fn assert_standings(&self) {
        let mut agents = Vec::from_iter(self.workers.iter().map(|worker| worker.agent.clone()));
        outlook::refresh(&mut agents, outlook::Depth::Standing, &Job::default()).unwrap();
        let checkout = self.checkout();
        for (who, agent) in agents.into_iter().enumerate() {
            let view = self.view(who, &checkout);
            for (slot, word) in &self.workers[who].owed {
                assert_eq!(view.tip.get(*slot), *word, "Worker {who} has lost its work");
            }
            let Some(standing) = agent.changes else { continue };
            println!("    {who} is {:?}", standing.place);
            let judged = match &standing.place {
                Place::Files | Place::CommittedByUser => checkout.files.clone(),
                Place::Commit(commit) | Place::Branch { commit, .. } => self.tree(commit),
                _ => view.base.with(view.work.iter().filter(|edit| !standing.left_out.contains(&file_of(edit.slot)))),
            };
            match standing.confidence {
                Confidence::Passed(_) => self.assert_has_passed(&judged),
                Confidence::Failed(_) if standing.is_waiting() => assert!(!judged.passes(), "{who} does not fail"),
                _ => {}
            }
            view.assert_place(&standing, &checkout);
        }
    }
}

#[test]
fn changes_land_in_any_order_and_every_pass_and_refusal_is_true() {
    super::play_each(QUICK_SEEDS, |seed| Life::new(seed).play());
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_more_lives_of_changes() {
    super::play_each(SLOW_SEEDS, |seed| Life::new(seed).play());
}

#[test]
#[ignore = "takes minutes; `npm run test:slow` runs it"]
fn slow_many_more_lives_of_changes() {
    super::play_each(MANY_SEEDS, |seed| Life::new(seed).play());
}
