//! Decides which changes land, with what proof, and why the others do not. `change/bisection.rs` has the search.

use super::candidate::{self, Candidate};
use super::chains::Chains;
use super::change::Change;
use super::judge::{Judge, Trust};
use super::sound_base;
use crate::change::bisection::{self, Decision, Partner, Reason};
use crate::change::verdict::{CommandsId, CopiesId};
use crate::model::{Agent, Caveat, Check, Commits, Obstacle, Proof, Staged, Target, Trees};
use crate::workspace::check::checker::Checker;
use crate::workspace::check::{marks, own};
use crate::workspace::git::TOP;
use crate::workspace::git::checkout::{self, Snapshot};
use crate::workspace::sight::Sight;
use crate::workspace::{neighbours, piece};
use anyhow::{Context, Result};
use std::path::PathBuf;

const LISTED_AGENTS: usize = 5;

/// How much has to pass.
#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// The changes merged with each other and with the user's files.
    Merged,
    /// Each change by itself, as `checkMerged: false` asks.
    Own,
    /// The user has forced the landing.
    Nothing,
}

/// A change that has passed the gate.
pub struct Passed {
    pub index: usize,
    pub proof: Proof,
    /// A glance at the copies that a pass had.
    pub copies: Option<CopiesId>,
    /// On the base, and on the changes before it.
    pub candidate: Candidate,
}

#[derive(Default)]
pub struct Ruling {
    /// In the order in which they land.
    pub passed: Vec<Passed>,
    pub held: Vec<(usize, Obstacle)>,
    /// What the set-up or the check made of the files that passed, if it rewrote any.
    pub rewritten: Option<Commits>,
    /// The user's files that the check did not see as they are, since they fail by themselves.
    pub uncovered: Vec<PathBuf>,
}

pub struct Gate<'a> {
    pub changes: &'a mut [Change],
    pub base: &'a Snapshot,
    pub target: &'a Target,
    pub strictness: Strictness,
    pub most_checks: usize,
    pub sight: &'a Sight,
}

impl Gate<'_> {
    /// Judges the changes that are not held already.
    pub fn rule(&mut self, checker: &mut Checker) -> Result<Ruling> {
        let mut ruling = Ruling::default();
        let judges: Result<Vec<_>> = self.changes.iter().map(|change| checker.judge_for(change.agent())).collect();
        let judges = judges?;
        let fails_alone =
            Vec::from_iter(self.changes.iter().map(|change| stored_own(change).is_some_and(|own| !own.passed)));
        let trust = if self.strictness == Strictness::Merged { Trust::EarlierPasses } else { Trust::Everything };
        let chains = Chains::on(self.sight.user(), &self.base.commits, self.changes);
        let mut below_base = self.base.commits.clone();
        below_base.extend(self.base.head.clone().map(|head| (TOP.into(), head)));
        let mut judge = Judge { chains, checker, judges: &judges, fails_alone: &fails_alone, below_base, trust };

        let open = self.admit(&mut judge, &mut ruling)?;
        let decision = bisection::decide(open, &self.firsts(), self.most_checks, &mut judge)?;
        if decision.unjudged.is_empty() {
            self.explain(&decision, &mut judge, &mut ruling)?;
            return self.prove(&decision.landing, None, &mut judge, ruling);
        }
        self.explain(&decision, &mut judge, &mut ruling)?;
        self.rule_on_sound_base(&decision.unjudged, judge, ruling)
    }

    fn firsts(&self) -> Vec<Option<usize>> {
        let place_of =
            |change: &Change| self.changes.iter().position(|other| Some(&other.agent().id) == change.first.as_ref());
        self.changes.iter().map(|change| change.first.as_ref().and_then(|_| place_of(change))).collect()
    }

    /// The changes that take part. Where only each change by itself has to pass, that is decided here.
    fn admit(&mut self, judge: &mut Judge, ruling: &mut Ruling) -> Result<Vec<usize>> {
        let mut open = Vec::new();
        for index in 0..self.changes.len() {
            if self.changes[index].hold.is_some() {
                continue;
            }
            // A conflict comes first, since no confirmation would get past it.
            let is_checked_alone = self.strictness == Strictness::Own
                && (self.changes[index].first.is_some() || judge.chains.candidate(&[index])?.is_ok());
            let own = if is_checked_alone { self.check_alone(index, judge.checker, true)? } else { None };
            match own.filter(|own| !own.passed) {
                Some(failure) => ruling.held.push((index, Obstacle::FailsAlone(failure))),
                None => open.push(index),
            }
        }
        Ok(open)
    }

    /// The user's files fail by themselves, so the changes are judged on the latest files that do not.
    fn rule_on_sound_base(&mut self, unjudged: &[usize], mut judge: Judge, mut ruling: Ruling) -> Result<Ruling> {
        let user = self.sight.user();
        let failure = judge.failure_of_base(unjudged)?.context("The check passes after all")?;
        let changes = Vec::from_iter(unjudged.iter().map(|&one| &self.changes[one]));
        let mut tried = vec![judge.checker.trees_of(&self.base.commits)?];
        for earlier in sound_base::candidates(&changes, self.base, self.target, self.sight)? {
            let trees = judge.checker.trees_of(&earlier)?;
            if tried.contains(&trees) {
                continue;
            }
            tried.push(trees);
            judge.chains = Chains::on(user, &earlier, self.changes);
            judge.below_base.clone_from(&earlier);
            judge.trust = Trust::OnlyThisLanding;
            let mut decision = bisection::decide(unjudged.to_vec(), &self.firsts(), self.most_checks, &mut judge)?;
            let is_misfit = |(_, reason): &mut (usize, Reason)| matches!(reason, Reason::DoesNotMerge { .. });
            let misfits = Vec::from_iter(decision.held.extract_if(.., is_misfit));
            if !decision.unjudged.is_empty() || misfits.len() == unjudged.len() {
                continue;
            }
            ruling.held.extend(misfits.iter().map(|(one, _)| (*one, Obstacle::NoSoundBase(failure.clone()))));
            self.explain(&decision, &mut judge, &mut ruling)?;
            let uncovered = checkout::differences(user, &earlier, &self.base.commits)?;
            ruling.uncovered.clone_from(&uncovered);
            return self.prove(&decision.landing, Some(Caveat::OnSoundBase { files: uncovered }), &mut judge, ruling);
        }
        for &one in unjudged {
            let uncommitted = self.uncommitted(one)?;
            let obstacle = match stored_own(&self.changes[one]) {
                Some(own) if !own.passed => Obstacle::FailsAlone(own),
                _ if uncommitted.is_empty() => Obstacle::NoSoundBase(failure.clone()),
                _ => Obstacle::NeedsUncommitted { files: uncommitted, check: Some(failure.clone()) },
            };
            ruling.held.push((one, obstacle));
        }
        Ok(ruling)
    }

    /// Gives each change that lands its candidate and its proof. `caveat` is for a pass on other files than the base.
    fn prove(
        &self,
        landing: &[usize],
        caveat: Option<Caveat>,
        judge: &mut Judge,
        mut ruling: Ruling,
    ) -> Result<Ruling> {
        let user = self.sight.user();
        let whole = judge.chains.merged(landing)?;
        let mut on_base = caveat.as_ref().map(|_| Chains::on(user, &self.base.commits, self.changes));
        for (position, &index) in landing.iter().enumerate() {
            let chain = &landing[..=position];
            let agent = &judge.judges[index];
            let mut proof = Proof::NoCheck;
            if agent.spec.check.is_some() {
                // Files are written together, but each commit stands by itself.
                let own = if *self.target == Target::Files { whole.clone() } else { judge.chains.merged(chain)? };
                proof = self.proof(&self.changes[index], agent, [&own, &whole], judge.checker)?;
            }
            let mut copies = None;
            if let Proof::Passed { check, .. } = &mut proof {
                copies = Some(judge.checker.glance(&whole, agent)?);
                check.caveats.extend(caveat.clone());
            }
            let chains = on_base.as_mut().unwrap_or(&mut judge.chains);
            let candidate = chains.candidate(chain)?.ok().context("The changes no longer merge")?.clone();
            ruling.passed.push(Passed { index, proof, copies, candidate });
        }
        let checked_by = landing.iter().map(|&one| &judge.judges[one]).find(|agent| agent.spec.check.is_some());
        if let Some(agent) = checked_by.filter(|_| judge.trust == Trust::EarlierPasses) {
            ruling.rewritten = judge.checker.known(&whole, agent)?.and_then(|checked| checked.rewritten);
        }
        Ok(ruling)
    }

    /// A pass is looked up by its subject: first the files that hold this change, then all that land with it.
    fn proof(
        &self,
        change: &Change,
        judge: &Agent,
        [own, whole]: [&Staged; 2],
        checker: &mut Checker,
    ) -> Result<Proof> {
        let mut pass_on = |staged: &Staged| -> Result<Option<Check>> {
            Ok(checker.known(staged, judge)?.map(|known| known.verdict.check()).filter(|check| check.passed))
        };
        let (check, is_own) = match pass_on(own)? {
            Some(check) => (Some(check), true),
            None => (pass_on(whole)?, false),
        };
        let Some(mut check) = check else { return Ok(Proof::Skipped) };
        check.changed_tests = marks::altered_judges(self.sight.user(), &change.pairs, &check.command)?;
        Ok(match is_own {
            true => Proof::Passed { check, files: Trees::new() },
            false => Proof::PassedLater { changed_tests: check.changed_tests },
        })
    }

    fn explain(&mut self, decision: &Decision, judge: &mut Judge, ruling: &mut Ruling) -> Result<()> {
        for (one, reason) in &decision.held {
            let obstacle = match reason {
                Reason::NeedsFirst(first) => Obstacle::NeedsFirst(self.name(*first)),
                Reason::DoesNotMerge { after } => self.conflict(*one, after, &mut judge.chains)?,
                Reason::Fails { after } => self.failure(*one, after, judge)?,
            };
            ruling.held.push((*one, obstacle));
        }
        Ok(())
    }

    fn name(&self, one: usize) -> String {
        self.changes[one].agent().name.clone()
    }

    fn conflict(&self, one: usize, after: &[usize], chains: &mut Chains) -> Result<Obstacle> {
        let obstacle = chains.candidate(&[after, &[one]].concat())?.err().context("The changes merge after all")?;
        let Obstacle::Conflicts(files) = obstacle.clone() else { return Ok(obstacle.clone()) };
        if self.changes[one].applied.is_some() && self.builds_on_head()? {
            return Ok(Obstacle::Entangled(files));
        }
        let touches = |other: &&usize| self.changes[**other].set.paths().any(|path| files.contains(path));
        let agents = Vec::from_iter(after.iter().filter(touches).map(|&other| self.name(other)));
        if !agents.is_empty() && chains.candidate(&[one])?.is_ok() {
            return Ok(Obstacle::ConflictsWith { agents, files });
        }
        let mut needed = self.uncommitted(one)?;
        needed.retain(|file| files.contains(file));
        Ok(match needed.is_empty() {
            true => Obstacle::Conflicts(files),
            false => Obstacle::NeedsUncommitted { files: needed, check: None },
        })
    }

    fn failure(&mut self, one: usize, after: &[usize], judge: &mut Judge) -> Result<Obstacle> {
        let check = judge.failure(&[after, &[one]].concat())?.context("The check passes after all")?;
        let may_run = judge.checker.count() < self.most_checks && stored_own(&self.changes[one]).is_none();
        let own = self.check_alone(one, judge.checker, may_run)?;
        if let Some(own) = own.clone().filter(|own| !own.passed) {
            return Ok(Obstacle::FailsAlone(own));
        }
        let partner = bisection::partner_of(one, self.firsts()[one], after, self.most_checks, judge)?;
        let uncommitted = if partner == Partner::None { self.uncommitted(one)? } else { Vec::new() };
        if !uncommitted.is_empty() {
            return Ok(Obstacle::NeedsUncommitted { files: uncommitted, check: Some(check) });
        }
        let (agent, mut applied_since) = match partner {
            Partner::Change(other) => (Some(self.name(other)), Vec::new()),
            Partner::None => (None, self.applied_since(one)?),
            Partner::Unknown => (None, after.iter().map(|&other| self.name(other)).collect()),
        };
        applied_since.truncate(LISTED_AGENTS);
        Ok(Obstacle::FailsTogether { agent, applied_since, check, is_unchecked_alone: own.is_none() })
    }

    /// The verdict on what lands of the change, on the files that it started from. The ledger gets it too.
    fn check_alone(&mut self, one: usize, checker: &mut Checker, may_run: bool) -> Result<Option<Check>> {
        let change = &mut self.changes[one];
        let agent = change.agent().clone();
        if agent.spec.check.is_none() || change.applied.is_some() && self.strictness == Strictness::Merged {
            return Ok(None);
        }
        let remaining = change.remaining();
        let staged = piece::own_files(self.sight.user(), &change.set, &remaining)?;
        let checked = match self.strictness {
            Strictness::Own => Some(checker.confirmed_verdict(&staged, &agent)?),
            _ if may_run => Some(checker.verdict(&staged, &agent)?),
            _ => checker.known(&staged, &agent)?,
        };
        match checked {
            Some(checked) => own::note(&mut change.workspace, &change.set, remaining, &staged, &checked).map(Some),
            None => Ok(stored_own(change)),
        }
    }

    /// Only then does it help if the user commits their own work.
    fn builds_on_head(&self) -> Result<bool> {
        Ok(*self.target != Target::Files && self.sight.head()? == Some(self.base.top()))
    }

    /// The user's uncommitted files that the change had around it, and that a commit would lack.
    fn uncommitted(&self, one: usize) -> Result<Vec<PathBuf>> {
        let change = &self.changes[one];
        let user = self.sight.user();
        if !self.builds_on_head()? || change.applied.is_none() && !change.workspace.record.holds_uncommitted {
            return Ok(Vec::new());
        }
        let mut present = checkout::differences(user, &self.base.commits, &candidate::users_files(user)?.commits)?;
        if change.applied.is_some() {
            let own = change.set.with_old_names(&change.paths);
            present.retain(|file| !own.contains(file));
        } else {
            let had = checkout::differences(user, &self.base.commits, &change.set.before())?;
            let had: std::collections::HashSet<_> = had.into_iter().collect();
            present.retain(|file| had.contains(file));
        }
        Ok(present)
    }

    /// The agents whose changes have come into the user's files since this one started.
    fn applied_since(&self, one: usize) -> Result<Vec<String>> {
        let workspace = &self.changes[one].workspace;
        let mut others = neighbours::all(workspace)?;
        others.retain(|other| {
            let mut parts = other.record.ledger.parts();
            parts.any(|(_, part)| part.at >= workspace.record.started_at && !matches!(part.target, Target::Branch(_)))
        });
        others.sort_by_key(|other| other.record.ledger.moved_at());
        Ok(others.into_iter().map(|other| other.agent.name).collect())
    }
}

/// What the ledger says of the change by itself, under the present commands. It only words and spares checks: nothing
/// lands on it.
fn stored_own(change: &Change) -> Option<Check> {
    let judgement = change.workspace.record.ledger.judgement_on(&change.set.trees, &change.remaining())?;
    let counts =
        change.applied.is_none() && Some(&judgement.subject.commands) == CommandsId::of(change.agent()).as_ref();
    counts.then(|| judgement.check.clone())
}
