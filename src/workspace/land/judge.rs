//! Answers the bisection's questions with real candidates and checks, and says what its decisions mean.

use super::candidate::{self, Candidate};
use super::change::Change;
use super::gate::Gate;
use super::staging::Direction;
use crate::model::{Check, Commits, Obstacle, Proof, Target};
use crate::state::bisection::{self, Decision};
use crate::workspace::capture;
use crate::workspace::git::Git;
use crate::workspace::git::checkout::{self, Snapshot};
use crate::workspace::outlook::{self, First};
use anyhow::{Context, Result};
use std::collections::{HashMap, HashSet};

pub struct Judge<'a, 'b> {
    user: &'a Git,
    changes: &'a mut [Change],
    gate: &'a mut Gate<'b>,
    base: &'a Snapshot,
    target: &'a Target,
    checks_candidates: bool,
    /// The changes that take part, by their index. The bisection knows them by their place in this list.
    entered: Vec<usize>,
    candidates: HashMap<Vec<usize>, Result<Candidate, Obstacle>>,
}

type Landing = Vec<(usize, Candidate, Proof)>;

impl<'a, 'b> Judge<'a, 'b> {
    pub fn new(
        user: &'a Git,
        changes: &'a mut [Change],
        gate: &'a mut Gate<'b>,
        base: &'a Snapshot,
        target: &'a Target,
    ) -> Self {
        Judge {
            user,
            changes,
            gate,
            base,
            target,
            checks_candidates: true,
            entered: Vec::new(),
            candidates: HashMap::new(),
        }
    }

    /// Returns those that land, in their order and each on top of the one before, and those that are held.
    pub fn decide(&mut self, checks_candidates: bool, checks_own: bool) -> Result<(Landing, Vec<(usize, Obstacle)>)> {
        self.checks_candidates = checks_candidates;
        let (mut firsts, mut held) = (Vec::new(), Vec::new());
        for index in 0..self.changes.len() {
            match self.admit(index, checks_own)? {
                Ok(first) => {
                    firsts.push(first);
                    self.entered.push(index);
                }
                Err(obstacle) => held.push((index, obstacle)),
            }
        }
        let (order, refused) = bisection::decide(&firsts, self)?;
        for (one, decision) in refused {
            held.push((self.entered[one], self.obstacle(one, decision, &order)?));
        }
        let (files, mut landing) = (self.files(&order)?.context("The changes no longer merge")?, Vec::new());
        let mut proofs = HashMap::new();
        for (position, &one) in order.iter().enumerate() {
            let agent = self.changes[self.entered[one]].agent();
            let id = self.gate.check_of(agent)?;
            if !proofs.contains_key(&id) {
                let proof = match if id.is_some() { self.gate.known(&files, agent)? } else { None } {
                    Some(check) if check.passed => Proof::Passed { check, uncovered: Vec::new() },
                    _ if id.is_none() => Proof::NoCheck,
                    _ if checks_candidates => Proof::FailedAlready,
                    _ => Proof::Skipped,
                };
                proofs.insert(id.clone(), proof);
            }
            let candidate = self.candidate(&order[..=position])?.ok().context("The changes no longer merge")?;
            landing.push((self.entered[one], candidate, proofs[&id].clone()));
        }
        Ok((landing, held))
    }

    /// Whether a change takes part, and which of those before it it is built on.
    fn admit(&mut self, index: usize, checks_own: bool) -> Result<Result<Option<usize>, Obstacle>> {
        let first = match outlook::first_of(&self.changes[index].workspace, *self.target != Target::Files)? {
            First::Landed => None,
            First::Outdated(name) => return Ok(Err(Obstacle::Outdated(name))),
            First::Waits(first) => {
                match self.entered.iter().position(|&other| self.changes[other].agent().id == first.id) {
                    None => return Ok(Err(Obstacle::NeedsFirst(first.name))),
                    found => found,
                }
            }
        };
        // Files that no check has seen are judged as part of the candidate, if that is checked.
        let own = if self.checks_candidates {
            self.known_own(index)
        } else if checks_own {
            self.own(index)?
        } else {
            None
        };
        let Some(failure) = own.filter(|own| !own.passed) else { return Ok(Ok(first)) };
        // A conflict comes first, since no confirmation would get past it.
        let merged = candidate::merge(self.user, &self.base.commits, &self.changes[index].pairs, Direction::Apply)?;
        Ok(Err(merged.err().filter(|_| first.is_none()).unwrap_or(Obstacle::FailsAlone(failure))))
    }

    fn known_own(&self, index: usize) -> Option<Check> {
        let change = &self.changes[index];
        let known = change.workspace.record.verdict_on(&change.set).filter(|_| change.left_out.is_empty());
        known.filter(|known| Some(&known.command) == change.agent().spec.check.as_ref()).cloned()
    }

    /// The verdict on the agent's own files, if it has a check.
    fn own(&mut self, index: usize) -> Result<Option<Check>> {
        let (known, change) = (self.known_own(index), &mut self.changes[index]);
        if known.is_some() || change.agent().spec.check.is_none() {
            return Ok(known);
        }
        let mut check = self.gate.verdict(&change.own_files(), change.agent())?;
        if change.left_out.is_empty() {
            capture::check::add_verdict(&mut change.workspace, &mut check)?;
        }
        Ok(Some(check))
    }

    /// The last of `chain`, on top of those before it.
    fn candidate(&mut self, chain: &[usize]) -> Result<Result<Candidate, Obstacle>> {
        let known = (1..=chain.len()).rev().find(|length| self.candidates.contains_key(&chain[..*length])).unwrap_or(0);
        for length in known + 1..=chain.len() {
            let onto = match self.candidates.get(&chain[..length - 1]) {
                Some(Err(obstacle)) => return Ok(Err(obstacle.clone())),
                Some(Ok(before)) => &before.files,
                None => &self.base.commits,
            };
            let pairs = &self.changes[self.entered[chain[length - 1]]].pairs;
            let merged = candidate::merge(self.user, onto, pairs, Direction::Apply)?;
            self.candidates.insert(chain[..length].to_vec(), merged);
        }
        Ok(self
            .candidates
            .get(chain)
            .cloned()
            .unwrap_or(Ok(Candidate { files: self.base.commits.clone(), ..Candidate::default() })))
    }

    fn files(&mut self, chain: &[usize]) -> Result<Option<Commits>> {
        Ok(self.candidate(chain)?.ok().map(|candidate| candidate.files))
    }

    /// The first of the checks of `judges` that fails on `chain`.
    fn failure(&mut self, chain: &[usize], judges: &[usize]) -> Result<Option<Check>> {
        let Some(files) = self.files(chain)?.filter(|_| self.checks_candidates) else { return Ok(None) };
        let mut seen = HashSet::new();
        for &one in judges {
            let agent = self.changes[self.entered[one]].agent();
            if self.gate.check_of(agent)?.is_some_and(|id| seen.insert(id))
                && let check @ Check { passed: false, .. } = self.gate.verdict(&files, agent)?
            {
                return Ok(Some(check));
            }
        }
        Ok(None)
    }

    /// The user's uncommitted files that the agent had, and that a commit would lack.
    fn uncommitted(&self, index: usize) -> Result<Vec<std::path::PathBuf>> {
        let change = &self.changes[index];
        if *self.target == Target::Files || !change.workspace.record.holds_uncommitted {
            return Ok(Vec::new());
        }
        let present =
            checkout::differences(self.user, &self.base.commits, &candidate::users_files(self.user)?.commits)?;
        let mut had = checkout::differences(self.user, &self.base.commits, &change.set.before())?;
        had.retain(|file| present.contains(file));
        Ok(had)
    }

    fn obstacle(&mut self, one: usize, decision: Decision, landing: &[usize]) -> Result<Obstacle> {
        let index = self.entered[one];
        let name = |judge: &Self, other: usize| judge.changes[judge.entered[other]].agent().name.clone();
        match decision {
            Decision::NeedsFirst(first) => Ok(Obstacle::NeedsFirst(name(self, first))),
            Decision::DoesNotMerge { after } => {
                let obstacle =
                    self.candidate(&[&after[..], &[one]].concat())?.err().context("The changes merge after all")?;
                let Obstacle::Conflicts(files) = obstacle else { return Ok(obstacle) };
                let touches =
                    |other: &&usize| self.changes[self.entered[**other]].set.paths().any(|path| files.contains(path));
                let agents: Vec<_> = landing.iter().filter(touches).map(|&other| name(self, other)).collect();
                if !agents.is_empty() && self.files(&[one])?.is_some() {
                    return Ok(Obstacle::ConflictsWith { agents, files });
                }
                let mut needed = self.uncommitted(index)?;
                needed.retain(|file| files.contains(file));
                Ok(if needed.is_empty() {
                    Obstacle::Conflicts(files)
                } else {
                    Obstacle::NeedsUncommitted { files: needed, check: None }
                })
            }
            Decision::Fails { after, partner } => {
                let chain = [&after[..], &[one]].concat();
                let check = self.failure(&chain, &chain)?.context("The check passes after all")?;
                if let Some(own) = self.own(index)?.filter(|own| !own.passed) {
                    return Ok(Obstacle::FailsAlone(own));
                }
                let files = if partner.is_none() { self.uncommitted(index)? } else { Vec::new() };
                if !files.is_empty() {
                    return Ok(Obstacle::NeedsUncommitted { files, check: Some(check) });
                }
                let applied_since =
                    if partner.is_none() { outlook::applied_since(&self.changes[index].workspace) } else { Vec::new() };
                Ok(Obstacle::FailsTogether { agent: partner.map(|other| name(self, other)), applied_since, check })
            }
        }
    }
}

impl bisection::Judge for Judge<'_, '_> {
    fn merges(&mut self, chain: &[usize]) -> Result<bool> {
        Ok(self.files(chain)?.is_some())
    }

    fn passes(&mut self, chain: &[usize], judges: &[usize]) -> Result<bool> {
        Ok(self.failure(chain, judges)?.is_none())
    }

    fn was_sound(&mut self, one: usize) -> Result<bool> {
        let index = self.entered[one];
        if !self.uncommitted(index)?.is_empty() || self.own(index)?.is_none_or(|own| !own.passed) {
            return Ok(false);
        }
        let change = &self.changes[index];
        // An earlier pass would also excuse a check that now fails on any files, as with the network down.
        Ok(self.gate.fresh_verdict(&change.set.before(), change.agent())?.passed)
    }
}
