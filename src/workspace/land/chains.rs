//! Changes merged onto one base, each on top of those before it. A chain is a list of their places in the queue.

use super::candidate::{self, Candidate};
use super::change::Change;
use super::join::Allowed;
use crate::model::{ByRepository, Commits, Obstacle, Pair, Staged};
use crate::workspace::git::Git;
use anyhow::{Context, Result};
use std::collections::HashMap;

pub struct Chains {
    user: Git,
    pub base: Commits,
    pairs: Vec<ByRepository<Pair>>,
    may_join: Vec<Allowed>,
    merged: HashMap<Vec<usize>, Result<Candidate, Obstacle>>,
}

impl Chains {
    pub fn on(user: &Git, base: &Commits, changes: &[Change]) -> Chains {
        let pairs = changes.iter().map(|change| change.pairs.clone()).collect();
        let may_join = changes.iter().map(|change| change.may_join).collect();
        let nothing = Candidate { files: base.clone(), ..Candidate::default() };
        Chains { user: user.clone(), base: base.clone(), pairs, may_join, merged: [(Vec::new(), Ok(nothing))].into() }
    }

    /// The last of `chain`, on top of those before it.
    pub fn candidate(&mut self, chain: &[usize]) -> Result<Result<&Candidate, &Obstacle>> {
        let mut length = (0..=chain.len()).rfind(|length| self.merged.contains_key(&chain[..*length])).unwrap_or(0);
        while length < chain.len()
            && let Ok(before) = &self.merged[&chain[..length]]
        {
            let next = chain[length];
            let merged = candidate::joined(&self.user, &before.files, &self.pairs[next], self.may_join[next])?;
            length += 1;
            self.merged.insert(chain[..length].to_vec(), merged);
        }
        Ok(self.merged[&chain[..length]].as_ref())
    }

    /// The chain's files, staged on the base. None if it does not merge.
    pub fn staged(&mut self, chain: &[usize]) -> Result<Option<Staged>> {
        let files = self.candidate(chain)?.ok().map(|candidate| candidate.files.clone());
        Ok(files.map(|files| Staged { base: self.base.clone(), files }))
    }

    /// For a chain that is known to merge.
    pub fn merged(&mut self, chain: &[usize]) -> Result<Staged> {
        self.staged(chain)?.context("The changes no longer merge")
    }
}
