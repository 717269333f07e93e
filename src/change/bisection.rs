//! Decides which of several changes land together. It tries all at once, and halves its way to each one that fails.
//! Changes are known by their place in the queue, and a chain is some of them, merged onto the base in that order.

use anyhow::Result;

/// From this many changes on, a search costs at most `CHECKS_FOR_EACH` for each of them.
const MANY: usize = 8;
const CHECKS_FOR_EACH: usize = 2;

/// Its answers may be slow, but it remembers them.
pub trait Judge {
    fn merges(&mut self, chain: &[usize]) -> Result<bool>;
    /// Whether the checks of the changes in `chain` all pass with it. Also true if it does not merge.
    fn passes(&mut self, chain: &[usize]) -> Result<bool>;
    /// Runs a failure once more, and returns whether the chain passes then.
    fn passes_again(&mut self, chain: &[usize]) -> Result<bool>;
    /// Whether the failure of `chain` may be the base's, since that fails those checks by itself, twice.
    fn is_base_at_fault(&mut self, chain: &[usize]) -> Result<bool>;
    /// Whether this change is known to make the failing base pass, and still does.
    fn mends_base(&mut self, one: usize) -> Result<bool>;
    /// How many checks the landing has run.
    fn checks_run(&self) -> usize;
}

/// Why a change is held back. `after` is the chain that it was tried on.
#[derive(Debug, PartialEq)]
pub enum Reason {
    NeedsFirst(usize),
    DoesNotMerge { after: Vec<usize> },
    Fails { after: Vec<usize> },
}

#[derive(Debug, Default, PartialEq)]
pub struct Decision {
    pub landing: Vec<usize>,
    pub held: Vec<(usize, Reason)>,
    /// The chain that could not be judged, since the base fails by itself. Nothing lands then.
    pub unjudged: Vec<usize>,
}

/// How many checks a landing of this many changes may cost. Once a change has passed, a failure gets its second run anyway.
pub fn most_checks(changes: usize) -> usize {
    if changes < MANY { usize::MAX } else { changes * CHECKS_FOR_EACH }
}

/// Decides the `open` changes. `firsts` has, for each change of the queue, the earlier one that it is built on.
pub fn decide(
    open: Vec<usize>,
    firsts: &[Option<usize>],
    most_checks: usize,
    judge: &mut impl Judge,
) -> Result<Decision> {
    let mut search = Search { firsts, most_checks, judge, open, decision: Decision::default() };
    let all = search.extend(usize::MAX)?;
    if all.chain.is_empty() || search.judge.passes(&all.chain)? {
        search.accept(all);
    } else if !search.judge.is_base_at_fault(&all.chain)? {
        search.sift(all.chain.len())?;
    } else if let Some(mender) = search.find_mender(&all.chain)? {
        search.open.retain(|&one| one != mender);
        search.decision.landing.push(mender);
        search.sift(all.chain.len() - 1)?;
    } else {
        return Ok(Decision { landing: Vec::new(), held: all.left_out, unjudged: all.chain });
    }
    Ok(search.decision)
}

struct Search<'a, J> {
    firsts: &'a [Option<usize>],
    most_checks: usize,
    judge: &'a mut J,
    /// The changes that are not decided yet, in their order.
    open: Vec<usize>,
    decision: Decision,
}

/// The chain that lands so far, with some of the open changes on top.
struct Trial {
    chain: Vec<usize>,
    /// The open changes that were passed over on the way.
    left_out: Vec<(usize, Reason)>,
    /// How many of the open changes it took or passed over.
    covers: usize,
}

impl<J: Judge> Search<'_, J> {
    /// Adds up to `count` open changes that can be merged.
    fn extend(&mut self, count: usize) -> Result<Trial> {
        let mut trial = Trial { chain: self.decision.landing.clone(), left_out: Vec::new(), covers: 0 };
        for &one in &self.open {
            if trial.chain.len() - self.decision.landing.len() == count {
                break;
            }
            trial.covers += 1;
            if let Some(first) = self.firsts[one].filter(|first| !trial.chain.contains(first)) {
                trial.left_out.push((one, Reason::NeedsFirst(first)));
                continue;
            }
            trial.chain.push(one);
            if !self.judge.merges(&trial.chain)? {
                trial.chain.pop();
                trial.left_out.push((one, Reason::DoesNotMerge { after: trial.chain.clone() }));
            }
        }
        Ok(trial)
    }

    fn accept(&mut self, trial: Trial) {
        self.open.drain(..trial.covers);
        self.decision.held.extend(trial.left_out);
        self.decision.landing = trial.chain;
    }

    fn find_mender(&mut self, chain: &[usize]) -> Result<Option<usize>> {
        for &one in chain.iter().filter(|&&one| self.firsts[one].is_none()) {
            if self.can_spare_a_check(self.open.len()) && self.judge.mends_base(one)? {
                return Ok(Some(one));
            }
        }
        Ok(None)
    }

    /// Whether one more check still leaves one for each of the changes that are `undecided`.
    fn can_spare_a_check(&self, undecided: usize) -> bool {
        self.judge.checks_run() + undecided < self.most_checks
    }

    /// Decides every open change. Among the first `suspects`, one is taken to fail. Once that one is found, the steps
    /// grow with the run of passes, so that many failures cost little more than one check each.
    fn sift(&mut self, mut suspects: usize) -> Result<()> {
        let mut streak = 0;
        let mut step = suspects / 2;
        while !self.open.is_empty() {
            let count = if self.can_spare_a_check(self.open.len()) { step.max(1) } else { 1 };
            let mut trial = self.extend(count)?;
            let added = trial.chain.len() - self.decision.landing.len();
            if added == 0 || self.judge.passes(&trial.chain)? || added == 1 && self.passes_again(&trial)? {
                self.accept(trial);
                streak += added;
                suspects = suspects.saturating_sub(added);
                step = if suspects > 0 { suspects / 2 } else { 2 * streak };
            } else if added > 1 {
                suspects = added;
                step = added / 2;
            } else if let Some(culprit) = trial.chain.pop() {
                trial.left_out.push((culprit, Reason::Fails { after: trial.chain.clone() }));
                self.accept(trial);
                step = 2 * streak;
                streak = 0;
                suspects = 0;
            }
        }
        Ok(())
    }

    /// The second run is spared only where every change so far has failed, and the checks are running out.
    fn passes_again(&mut self, trial: &Trial) -> Result<bool> {
        let is_worth_it = !self.decision.landing.is_empty() || self.can_spare_a_check(self.open.len() - trial.covers);
        Ok(is_worth_it && self.judge.passes_again(&trial.chain)?)
    }
}

/// What a change fails with, besides the base.
#[derive(Debug, PartialEq)]
pub enum Partner {
    None,
    Change(usize),
    /// Finding out would take more checks than the landing may cost.
    Unknown,
}

/// For a `culprit` that fails on the chain `after`, and is built on `first`.
pub fn partner_of(
    culprit: usize,
    first: Option<usize>,
    after: &[usize],
    most_checks: usize,
    judge: &mut impl Judge,
) -> Result<Partner> {
    let earliest = first.and_then(|first| after.iter().position(|&one| one == first)).map_or(0, |at| at + 1);
    let mut low = earliest;
    let mut high = after.len();
    while low < high {
        if judge.checks_run() >= most_checks {
            return Ok(Partner::Unknown);
        }
        let middle = low.midpoint(high);
        if judge.passes(&[&after[..middle], &[culprit]].concat())? { low = middle + 1 } else { high = middle }
    }
    Ok(if high > earliest { Partner::Change(after[high - 1]) } else { Partner::None })
}
