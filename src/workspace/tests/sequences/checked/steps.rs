//! What the user and the agents do, and those steps of Offshoot's that are no apply.

use super::tree::{NEW_SLOTS, OLD_SLOTS};
use super::*;
use crate::model::Refusal;

const COMMIT_ALL: &str = "git add -A; git commit -qm user --allow-empty";

/// `$OWN` is an agent's branch.
const USERS_COMMANDS: [&str; 14] = [
    COMMIT_ALL,
    COMMIT_ALL,
    "git add -A",
    "git commit -qm one --allow-empty a",
    "git add -A; git commit -qm amended --amend --allow-empty",
    "git reset -q --hard; git clean -qf",
    "git checkout -q a",
    "git reset -q --hard HEAD~",
    "git reset -q HEAD~",
    "git rev-parse HEAD~ && git revert --no-edit HEAD || git revert --abort",
    "git merge -q --no-edit topic || git merge --abort",
    "git merge -q --no-edit $OWN || git merge --abort",
    "git branch -qD topic",
    "git reflog expire --expire=now --all; git gc -q --prune=now",
];

impl Life {
    pub fn user(&mut self, script: &str) {
        println!("user: {script}");
        // No person commits in the same second as their agent.
        let time = 1_000_000_000 + self.dice.below(100_000_000);
        self.project.user(&format!("export GIT_AUTHOR_DATE='{time} +0000'; {{ {script}; }} || :"));
    }

    pub fn user_commits(&mut self) {
        self.user(COMMIT_ALL);
    }

    pub fn user_runs_git(&mut self, who: usize) {
        let command = self.dice.pick(&USERS_COMMANDS);
        self.user(&command.replace("$OWN", &record(&self.workers[who].agent).branch));
    }

    /// Some words fail the check, and some fail only with each other.
    fn any_word(&mut self, author: &str) -> String {
        let flavour =
            self.dice.pick(&["", "", "", "", "", "", "", "", "", "-left", "-right", "-left", "-right", "-bad"]);
        self.dice.word(author) + flavour
    }

    fn any_slot(&mut self) -> Slot {
        self.dice.pick(&[&OLD_SLOTS[..], &NEW_SLOTS].concat())
    }

    /// Mostly where this agent has worked.
    pub fn user_edits(&mut self, who: usize) {
        let checkout = self.checkout();
        let work = self.view(who, &checkout).work;
        let own = work.get(self.dice.below(work.len() + 1));
        let slot = own.map_or_else(|| self.any_slot(), |edit| edit.slot);
        let word = match own {
            Some(edit) if self.dice.one_in(2) => edit.old.clone(),
            _ => Some(self.any_word("user")),
        };
        println!("user writes {word:?} at {slot:?}");
        let mut files = checkout.files;
        files.set(slot, word);
        self.project.user(&files.script());
    }

    pub fn spawn(&mut self) {
        let first = self.workers.len().checked_sub(1).filter(|_| self.dice.one_in(3));
        let first = first.filter(|&first| self.can_be_built_on(first));
        let from = self.dice.pick(&[WorktreeFrom::Head, WorktreeFrom::Working]);
        let agent = match first {
            Some(first) => self.project.plan_on_top_of(&self.workers[first].agent),
            None => self.project.plan(from).0,
        };
        println!("{} is {}, from {from:?} or on top of {first:?}", self.workers.len(), agent.name);
        self.workers.push(Worker { agent, first, owed: BTreeMap::new() });
        self.run(self.workers.len() - 1);
    }

    fn can_be_built_on(&self, who: usize) -> bool {
        let ledger = record(&self.workers[who].agent).ledger;
        ledger.waiting().is_some() || ledger.has_landed()
    }

    fn write_in_worktree(&mut self, who: usize, author: &str) {
        let slot = self.any_slot();
        let word = self.any_word(author);
        println!("{author} writes {word} at {slot:?}, for {who}");
        let worker = &mut self.workers[who];
        let mut files = Tree::of_folder(&worker.agent.worktree_path());
        files.set(slot, Some(word.clone()));
        self.project.in_worktree(&worker.agent, &files.script());
        worker.owed.insert(slot, Some(word));
    }

    pub fn run(&mut self, who: usize) {
        let agent = self.workers[who].agent.clone();
        let before = self.checkout();
        let view = self.view(who, &before);
        if self.workers[who].first.is_some_and(|first| !self.can_be_built_on(first)) && view.ledger.waiting().is_none()
        {
            return;
        }
        self.project.open(&agent);
        // What was discarded or left out is not the next run's work.
        let waiting = view.ledger.waiting().map(|_| view.ledger.waiting_paths());
        if !self.can_edit_worktree(who) || view.current_parts().next().is_some() {
            let waits = |slot| waiting.as_ref().is_some_and(|paths| paths.contains(&file_of(slot)));
            self.workers[who].owed.retain(|slot, _| waits(*slot));
        }
        (0..=self.dice.below(3)).for_each(|_| self.write_in_worktree(who, "agent"));
        self.end_run(who);
        assert_eq!(self.checkout(), before);
    }

    pub fn end_run(&mut self, who: usize) {
        let agent = &self.workers[who].agent;
        let files = Tree::of_folder(&agent.worktree_path());
        assert_eq!(check(agent, tree::CHECK).passed, files.passes());
        close(agent, RunEnd::Finished).unwrap();
    }

    pub fn edit_worktree(&mut self, who: usize) {
        if !self.can_edit_worktree(who) {
            return;
        }
        self.write_in_worktree(who, "hand");
        if self.dice.one_in(2) {
            let files = Tree::of_folder(&self.workers[who].agent.worktree_path());
            match recheck(&self.workers[who].agent).0 {
                Landing::Checked(check) => assert_eq!(check.passed, files.passes()),
                landing => assert!(matches!(landing, Landing::Held(Obstacle::FailsTogether { .. })), "{landing:?}"),
            }
        }
    }

    pub fn discard(&mut self, who: usize) {
        let before = self.checkout();
        let landing = discard(&self.workers[who].agent, false).unwrap();
        println!("discard {who}: {landing:?}");
        assert!(matches!(landing, Landing::Discarded { .. } | Landing::NoChanges));
        assert_eq!(self.checkout(), before);
    }

    pub fn undo(&mut self, who: usize) {
        let before = self.checkout();
        let agent = self.workers[who].agent.clone();
        let part = record(&agent).ledger.parts().next_back().map(|(_, part)| part.clone());
        let landing = undo(&agent).unwrap();
        println!("undo {who}: {landing:?}");
        let after = self.checkout();
        let Some(part) = part else { return assert!(landing == Landing::NothingToUndo && after == before) };
        let mut edits = self.edits_of(&part.files);
        if let Some(commit) = part.commit.as_ref().filter(|_| part.files.is_empty()) {
            edits = self.tree(&commit.pair.base).edits_to(&self.tree(&commit.pair.tip));
        }
        let is_explained = match &landing {
            Landing::Undone { commit, branch_error: None, .. } => {
                let mut files = before.files.clone();
                if !matches!(part.target, Target::Branch(_)) && after.files != before.files {
                    assert!(!edits.iter().any(|edit| files.conflicts_with(edit)), "The user has lost a word");
                    edits.iter().for_each(|edit| files.set(edit.slot, edit.old.clone()));
                }
                assert_eq!(after.files, files);
                let is_left = edits.iter().any(|edit| files.has(edit));
                assert!(!is_left || matches!(part.target, Target::Branch(_)), "It was not taken out");
                let head = commit.as_ref().filter(|_| part.target == Target::Commit);
                assert_eq!(after.head, head.map_or(before.head, |commit| self.tree(&commit.pair.base)));
                return;
            }
            Landing::UndoBlocked(Obstacle::Conflicts(_)) => edits.iter().any(|edit| before.files.conflicts_with(edit)),
            Landing::UndoBlocked(Obstacle::Staged(_)) => before.index != before.head,
            Landing::NeedsRevert(commit) => {
                self.git().commit_of(&commit.branch).unwrap() != Some(commit.pair.tip.clone())
            }
            Landing::Refused(Refusal::FollowerLanded(name)) => {
                let follower = self.workers.iter().position(|worker| worker.agent.name == *name).unwrap();
                self.workers[follower].first == Some(who) && !self.view(follower, &before).parts.is_empty()
            }
            _ => false,
        };
        assert!(is_explained, "The model knows no cause");
        assert_eq!(after, before);
    }
}
