//! The one function that says where a change is, how far it is proved, and what blocks it.

use super::facts::{Facts, Sighting};
use super::ledger::{Event, Hold, Judgement, Ledger, Part};
use crate::model::{ChangeSet, Confidence, Obstacle, Place, Proof, Standing, Target};

/// None for an agent that has no changes.
pub fn standing(ledger: &Ledger, facts: &Facts) -> Option<Standing> {
    let mut present = Present::of(ledger, facts);
    if let Some(edited) = &facts.edited {
        present.ledger.apply(Event::Captured(edited.clone()));
    }
    let ledger = &present.ledger;
    let set = ledger.current_set()?;
    let latest = ledger.current_parts().next_back().map(|(index, part)| (part, present.sightings[index]));
    let mut standing = Standing {
        size: Some(set.size()),
        left_out: Vec::from_iter(ledger.left_out()),
        moved_at: ledger.moved_at(),
        run: set.run,
        ..Standing::default()
    };
    match latest {
        Some((part, sighting)) if ledger.has_landed() => {
            standing.place = place_of(part, sighting);
            standing.confidence = confidence_after_landing(ledger, facts, part, sighting);
        }
        _ if ledger.is_discarded() => {
            standing.place = Place::Discarded;
            standing.confidence = own_confidence(ledger, facts);
        }
        _ if facts.is_merged => {
            standing.place = Place::Merged;
            standing.confidence = if facts.has_check { Confidence::Outdated } else { Confidence::NoCheck };
        }
        _ => {
            standing.place = match latest {
                _ if present.has_lost_a_part && facts.edited.is_none() => Place::TakenOut,
                Some(_) => Place::PartlyLanded,
                None => Place::Waiting,
            };
            standing.confidence = confidence_while_waiting(ledger, facts);
            standing.blocker = blocker(ledger, facts, set, &standing.confidence);
            standing.belongs_on = present.only_branch();
            standing.follow_up_on = standing.belongs_on.clone().filter(|_| is_unhindered(ledger, set));
            standing.forecast = facts.comparison.as_ref().and_then(|comparison| comparison.forecast.clone());
        }
    }
    Some(standing)
}

/// A ledger without the parts that git no longer finds.
struct Present {
    ledger: Ledger,
    /// One for each part that is left.
    sightings: Vec<Sighting>,
    /// Whether a part of the current change set has gone.
    has_lost_a_part: bool,
}

impl Present {
    fn of(ledger: &Ledger, facts: &Facts) -> Present {
        let mut present = Present { ledger: ledger.clone(), sightings: Vec::new(), has_lost_a_part: false };
        for (index, part) in ledger.parts().rev() {
            let sighting = facts.sightings.get(index).copied().unwrap_or_else(|| Sighting::expected(part));
            if sighting.is_gone() {
                present.has_lost_a_part |= ledger.is_of_current_set(index);
                present.ledger.apply(Event::Withdrawn { part: index, at: ledger.moved_at() });
            } else {
                present.sightings.insert(0, sighting);
            }
        }
        present
    }

    /// The branch that the latest part went to, unless the user's files have that part by now.
    fn only_branch(&self) -> Option<String> {
        let (index, part) = self.ledger.parts().next_back()?;
        let Target::Branch(name) = &part.target else { return None };
        let sighting = self.sightings[index];
        (sighting.is_on_its_branch && !sighting.is_in_files && !sighting.is_in_head).then(|| name.clone())
    }
}

/// Whether the changes are whole, and nothing has held them back but a clash with the user's files.
fn is_unhindered(ledger: &Ledger, set: &ChangeSet) -> bool {
    let is_clash = |hold: &Hold| hold.target == Target::Files && hold.obstacle.shows_in_git();
    ledger.hold().is_none_or(is_clash) && set.unfinished.is_none() && !set.files.is_empty()
}

fn place_of(part: &Part, sighting: Sighting) -> Place {
    let commit = part.commit.as_ref().map(|commit| commit.pair.tip.clone());
    match (&part.target, commit) {
        (Target::Branch(name), Some(commit)) if sighting.is_on_its_branch => {
            Place::Branch { name: name.clone(), commit }
        }
        (_, Some(commit)) if sighting.is_on_its_branch || sighting.is_in_head => Place::Commit(commit),
        (_, None) if sighting.is_in_head => Place::CommittedByUser,
        _ => Place::Files,
    }
}

/// A pass of the agent's own files says nothing of those that a landing wrote, so only the landing's proof counts.
fn confidence_after_landing(ledger: &Ledger, facts: &Facts, part: &Part, sighting: Sighting) -> Confidence {
    let has_same_copies = part.copies.zip(facts.copies).is_none_or(|(then, now)| then == now);
    match &part.proof {
        Proof::NoCheck => Confidence::NoCheck,
        Proof::Passed { check, .. } if sighting.is_as_checked && has_same_copies => Confidence::of(check.clone()),
        Proof::Passed { .. } | Proof::PassedLater { .. } => Confidence::Outdated,
        Proof::Skipped => match own_confidence(ledger, facts) {
            failed @ Confidence::Failed(_) => failed,
            _ => Confidence::Unchecked,
        },
    }
}

fn own_confidence(ledger: &Ledger, facts: &Facts) -> Confidence {
    match ledger.judgement().filter(|judgement| still_counts(judgement, facts)) {
        Some(judgement) => Confidence::of(judgement.check.clone()),
        None if facts.has_check => Confidence::Unchecked,
        None => Confidence::NoCheck,
    }
}

fn still_counts(Judgement { subject, .. }: &Judgement, facts: &Facts) -> bool {
    facts.commands.as_ref().is_none_or(|commands| *commands == subject.commands)
        && facts.copies.is_none_or(|copies| copies == subject.glance)
}

fn confidence_while_waiting(ledger: &Ledger, facts: &Facts) -> Confidence {
    let own = own_confidence(ledger, facts);
    let failure = match held_by(ledger, facts) {
        Some(Obstacle::FailsTogether { check, .. }) => Some(check),
        Some(Obstacle::NeedsUncommitted { check, .. }) => check.as_ref(),
        _ => None,
    };
    match failure {
        Some(check) if !matches!(own, Confidence::Failed(_)) => Confidence::FailedTogether(check.clone()),
        _ => own,
    }
}

/// What the last landing met, unless the facts have overtaken it.
fn held_by<'a>(ledger: &'a Ledger, facts: &Facts) -> Option<&'a Obstacle> {
    let Hold { obstacle, commands, .. } = ledger.hold()?;
    let has_other_commands = facts.commands.is_some() && facts.commands != *commands;
    let is_overtaken = match obstacle.check() {
        Some(_) => has_other_commands,
        None => obstacle.shows_in_git() && facts.comparison.is_some(),
    };
    (!is_overtaken).then_some(obstacle)
}

/// What has to be dealt with first comes first. No confirmation gets past a conflict, so it outranks a failure.
fn blocker(ledger: &Ledger, facts: &Facts, set: &ChangeSet, confidence: &Confidence) -> Option<Obstacle> {
    let comparison = facts.comparison.clone().unwrap_or_default();
    let cannot_land = (set.unfinished.is_some() || set.files.is_empty()).then(|| set.nothing_lands());
    let own_failure = match confidence {
        Confidence::Failed(check) => Some(Obstacle::FailsAlone(check.clone())),
        _ => None,
    };
    let held = held_by(ledger, facts).cloned();
    cannot_land.or(comparison.with_files).or(held).or(own_failure).or(comparison.with_others)
}
