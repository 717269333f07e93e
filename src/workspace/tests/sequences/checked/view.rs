//! An agent's ledger, read as edits of slots. Where each part is now, the model works out by itself.

use super::*;
use crate::change::ledger::{Event, Ledger, Paths};
use crate::model::{ByRepository, Pair, Standing};

pub struct View {
    /// The current change set, with any edits by hand.
    pub base: Tree,
    pub tip: Tree,
    pub work: Vec<Edit>,
    /// Those that are not gone from everywhere.
    pub parts: Vec<Landed>,
    pub left_out: Paths,
    /// The changes that it is built on.
    pub foundation: Vec<Edit>,
    /// Without the parts that are gone.
    pub ledger: Ledger,
}

#[derive(Debug)]
pub struct Landed {
    pub edits: Vec<Edit>,
    pub paths: Paths,
    pub target: Target,
    pub is_current: bool,
}

impl Life {
    pub fn edits_of(&self, pairs: &ByRepository<Pair>) -> Vec<Edit> {
        pairs.values().flat_map(|pair| self.tree(&pair.base).edits_to(&self.tree(&pair.tip))).collect()
    }

    pub fn view(&self, who: usize, checkout: &Checkout) -> View {
        let agent = &self.workers[who].agent;
        let record = record(agent);
        let mut ledger = record.ledger.clone();
        let pair = ledger.current_set().and_then(|set| set.pairs.values().next());
        let base = pair.map(|pair| self.tree(&pair.base)).unwrap_or_default();
        let mut tip = pair.map(|pair| self.tree(&pair.tip)).unwrap_or_default();
        if self.can_edit_worktree(who) {
            tip = Tree::of_folder(&agent.worktree_path());
        }
        let mut parts = Vec::new();
        for (index, part) in record.ledger.parts().rev() {
            let edits = self.edits_of(&part.brought);
            let on_topic = checkout.topic.iter().filter(|_| matches!(part.target, Target::Branch(_)));
            let mut places = on_topic.chain([&checkout.files, &checkout.head]);
            if places.all(|tree| tree.presence(&edits) == Presence::Gone) {
                ledger.apply(Event::Withdrawn { part: index, at: 0 });
            } else {
                let is_current = record.ledger.is_of_current_set(index);
                parts.insert(0, Landed { edits, paths: part.paths.clone(), target: part.target.clone(), is_current });
            }
        }
        let foundation = self.edits_of(&record.foundation);
        View { work: base.edits_to(&tip), base, tip, parts, left_out: ledger.left_out(), foundation, ledger }
    }

    pub fn can_edit_worktree(&self, who: usize) -> bool {
        let agent = &self.workers[who].agent;
        let ledger = record(agent).ledger;
        agent.worktree_path().exists() && ledger.waiting().is_some() && ledger.current_parts().next().is_none()
    }
}

impl View {
    pub fn current_parts(&self) -> impl Iterator<Item = &Landed> {
        self.parts.iter().filter(|part| part.is_current)
    }

    /// Its work, and all that has landed of it or of earlier work.
    pub fn all_edits(&self) -> impl Iterator<Item = &Edit> {
        self.parts.iter().flat_map(|part| &part.edits).chain(&self.work)
    }

    pub fn assert_place(&self, standing: &Standing, checkout: &Checkout) {
        let is_in = |tree: &Tree| self.current_parts().any(|part| tree.presence(&part.edits) != Presence::Gone);
        let is_true = match standing.place {
            Place::Files => is_in(&checkout.files),
            Place::CommittedByUser => is_in(&checkout.head),
            Place::Commit(_) | Place::PartlyLanded => self.current_parts().next().is_some(),
            Place::Branch { .. } => checkout.topic.as_ref().is_some_and(is_in),
            Place::Merged => self.work.iter().all(|edit| checkout.head.has(edit)),
            Place::Waiting | Place::Discarded => {
                self.current_parts().all(|part| checkout.files.presence(&part.edits) != Presence::There)
            }
            Place::TakenOut => true,
        };
        assert!(is_true, "It is not {:?}: {:?}", standing.place, self.parts);
    }
}
