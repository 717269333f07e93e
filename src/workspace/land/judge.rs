//! Answers the bisection's questions with real candidates and checks, on one base.

use super::chains::Chains;
use crate::change::bisection;
use crate::change::verdict::CommandsId;
use crate::model::{Agent, Check, Commits, Staged};
use crate::workspace::check::checker::Checker;
use crate::workspace::check::storage::Checked;
use anyhow::Result;
use std::collections::HashSet;

/// What is to be believed of earlier runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    /// Nothing is checked at all.
    Everything,
    EarlierPasses,
    /// The user's files have just failed. So may any, as with the network down, whatever they once did.
    OnlyThisLanding,
}

pub struct Judge<'a, 'b> {
    pub chains: Chains,
    pub checker: &'a mut Checker<'b>,
    /// For each change, the agent whose commands judge it.
    pub judges: &'a [Agent],
    /// For each change, whether it is known to fail by itself.
    pub fails_alone: &'a [bool],
    /// What the base is staged on when it is checked by itself.
    pub below_base: Commits,
    pub trust: Trust,
}

type Way<'b> = fn(&mut Checker<'b>, &Staged, &Agent) -> Result<Checked>;

impl<'b> Judge<'_, 'b> {
    /// The first failure on `staged` among the checks of `chain`. Changes with the same commands share one.
    fn first_failure(&mut self, staged: &Staged, chain: &[usize], way: Way<'b>) -> Result<Option<Check>> {
        let mut seen = HashSet::new();
        for judge in chain.iter().map(|&one| &self.judges[one]).filter(|_| self.trust != Trust::Everything) {
            if CommandsId::of(judge).is_some_and(|commands| seen.insert(commands)) {
                let agents = chain.iter().map(|&one| &self.judges[one]);
                let verdict = self.checker.on_behalf_of(agents, |checker| way(checker, staged, judge))?.verdict;
                if !verdict.is_pass() {
                    return Ok(Some(verdict.check()));
                }
            }
        }
        Ok(None)
    }

    pub fn failure(&mut self, chain: &[usize]) -> Result<Option<Check>> {
        let Some(staged) = self.chains.staged(chain)? else { return Ok(None) };
        let way = if self.trust == Trust::OnlyThisLanding { Checker::fresh_verdict } else { Checker::verdict };
        self.first_failure(&staged, chain, way)
    }

    /// How the base fails the checks of `chain` by itself, twice.
    pub fn failure_of_base(&mut self, chain: &[usize]) -> Result<Option<Check>> {
        let staged = Staged { base: self.below_base.clone(), files: self.chains.base.clone() };
        if self.first_failure(&staged, chain, Checker::fresh_verdict)?.is_none() {
            return Ok(None);
        }
        self.first_failure(&staged, chain, Checker::confirmed_verdict)
    }
}

impl bisection::Judge for Judge<'_, '_> {
    fn merges(&mut self, chain: &[usize]) -> Result<bool> {
        Ok(self.chains.candidate(chain)?.is_ok())
    }

    fn passes(&mut self, chain: &[usize]) -> Result<bool> {
        Ok(self.failure(chain)?.is_none())
    }

    fn passes_again(&mut self, chain: &[usize]) -> Result<bool> {
        let staged = self.chains.merged(chain)?;
        Ok(self.first_failure(&staged, chain, Checker::confirmed_verdict)?.is_none())
    }

    fn is_base_at_fault(&mut self, chain: &[usize]) -> Result<bool> {
        // Whatever the base is like, it would not excuse these.
        if chain.iter().all(|&one| self.fails_alone[one]) {
            return Ok(false);
        }
        Ok(self.failure_of_base(chain)?.is_some())
    }

    fn mends_base(&mut self, one: usize) -> Result<bool> {
        let Some(staged) = self.chains.staged(&[one])? else { return Ok(false) };
        let judge = &self.judges[one];
        if judge.spec.check.is_none()
            || !self.checker.known(&staged, judge)?.is_some_and(|known| known.verdict.is_pass())
        {
            return Ok(false);
        }
        Ok(self.checker.fresh_verdict(&staged, judge)?.verdict.is_pass())
    }

    fn checks_run(&self) -> usize {
        self.checker.count()
    }
}
