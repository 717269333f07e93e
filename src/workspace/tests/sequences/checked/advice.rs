//! Takes the step that the words of a refusal advise, and asks again, until the changes land.

use super::applies::{Pick, Request};
use super::*;
use crate::wording::{Reader, obstacle};
use std::mem::discriminant;

/// No chain of advice is longer.
const MOST_STEPS: usize = 5;

impl Life {
    /// `request` is for `who` alone.
    pub fn follow_advice(&mut self, who: usize, mut obstacle: Obstacle, mut request: Request) {
        for _ in 0..MOST_STEPS {
            if !self.take_advised_step(who, &obstacle, &mut request) {
                return;
            }
            let mut landings = self.apply(&request);
            let Some(Landing::Held(next)) = landings.pop() else { return };
            // What holds the first back is a matter of its own.
            if matches!(landings[..], [Landing::Held(_) | Landing::Refused(_)]) {
                return;
            }
            assert_ne!(discriminant(&next), discriminant(&obstacle), "The advice has not helped");
            obstacle = next;
            request.workers = vec![who];
        }
        panic!("The advice leads in a circle");
    }

    /// False if there is nothing to ask for again.
    fn take_advised_step(&mut self, who: usize, obstacle: &Obstacle, request: &mut Request) -> bool {
        let advice = obstacle::next_step(obstacle, &shown(&self.workers[who].agent), Reader::Shell);
        println!("advice for {who}: {advice}");
        if advice.contains("offshoot resolve") {
            return self.resolve(who);
        } else if advice.contains("--force") {
            request.is_forced = true;
        } else if advice.contains("--undo") {
            self.undo(who);
            return false;
        } else if advice.starts_with("Commit that first") || advice.starts_with("`git add -p`") {
            self.user_commits();
            // Whoever picks lines by hand does so on the branch that is to have them.
            return advice.starts_with("Commit that first") || request.target == Target::Commit;
        } else if advice.starts_with("Land those of") || advice.contains("land both here") {
            request.workers.insert(0, self.workers[who].first.unwrap());
            request.paths = Pick::All;
        } else if advice.starts_with("Apply them without a commit") {
            request.target = Target::Files;
        } else {
            panic!("The model cannot follow this advice");
        }
        true
    }

    /// The agent keeps its side of each conflict, and mends whatever fails the check. False if nothing is left to land.
    fn resolve(&mut self, who: usize) -> bool {
        let agent = self.workers[who].agent.clone();
        let before = self.checkout();
        let landing = resolve(&agent).unwrap();
        println!("resolve {who}: {landing:?}");
        // What else has landed since may have cleared the way. The next landing shows whether it has.
        if landing == Landing::NoConflict {
            return true;
        }
        assert!(matches!(landing, Landing::Resolving { .. }), "The advice cannot be taken");
        self.project.open(&agent);
        let mut files = Tree::of_folder(&agent.worktree_path());
        for (slot, word) in &self.workers[who].owed {
            assert_eq!(files.get(*slot), *word, "The resolve has lost its work");
        }
        let is_spoilt = |word: &String| ["bad", "left", "right"].iter().any(|flavour| word.contains(flavour));
        let spoilt = Vec::from_iter(files.0.iter().filter(|(_, word)| is_spoilt(word)).map(|(slot, _)| *slot));
        for slot in spoilt {
            files.set(slot, Some(self.dice.word("mender")));
            self.workers[who].owed.insert(slot, files.get(slot));
        }
        self.project.in_worktree(&agent, &format!("{}git add -A", files.script()));
        self.end_run(who);
        assert_eq!(self.checkout(), before);
        let work = self.view(who, &before).work;
        self.workers[who].owed.retain(|slot, _| work.iter().any(|edit| edit.slot == *slot));
        !work.is_empty()
    }
}
