//! Decides which of several changes land together. It tries all at once, and halves its way to each one that fails.
//! Changes are known by their place in the queue, and a chain is some of them, merged in that order.

use anyhow::Result;

/// Its answers may be slow, but it remembers them.
pub trait Judge {
    fn merges(&mut self, chain: &[usize]) -> Result<bool>;
    /// Whether the checks of `judges` all pass on the user's files with `chain`. Also true if that does not merge.
    fn passes(&mut self, chain: &[usize], judges: &[usize]) -> Result<bool>;
    /// Whether the check passed both on the files that this change started from, and on its own.
    fn was_sound(&mut self, one: usize) -> Result<bool>;
}

/// Why a change is held back. `after` is the chain that it was tried on.
#[derive(Debug, PartialEq)]
pub enum Decision {
    NeedsFirst(usize),
    DoesNotMerge {
        after: Vec<usize>,
    },
    /// Without a partner, it fails with the user's files.
    Fails {
        after: Vec<usize>,
        partner: Option<usize>,
    },
}

pub type Held = Vec<(usize, Decision)>;

/// `firsts` has, for each change, the earlier one that it is built on. Returns the chain that lands, and the rest.
pub fn decide(firsts: &[Option<usize>], judge: &mut impl Judge) -> Result<(Vec<usize>, Held)> {
    let (mut landing, mut held, mut excused, mut next) = (Vec::new(), Held::new(), Vec::new(), 0);
    loop {
        let (chain, mut left_out) = extend(&landing, next, firsts, judge)?;
        let judges = |chain: &[usize]| Vec::from_iter(chain.iter().copied().filter(|one| !excused.contains(one)));
        if chain == landing || judge.passes(&chain, &judges(&chain))? {
            held.append(&mut left_out);
            return Ok((chain, held));
        }
        let length =
            first_failing(landing.len() + 1, chain.len(), |at| judge.passes(&chain[..at], &judges(&chain[..at])))?;
        let (after, culprit) = (&chain[..length - 1], chain[length - 1]);
        if !excused.contains(&culprit) && !judge.passes(after, &[culprit])? && cannot_judge(culprit, judge)? {
            for one in next..firsts.len() {
                excused.extend(cannot_judge(one, judge)?.then_some(one));
            }
            continue;
        }
        // Those that come after the culprit may only have conflicted with it.
        held.extend(left_out.into_iter().filter(|(one, _)| *one < culprit));
        let earliest =
            firsts[culprit].and_then(|first| after.iter().position(|&one| one == first)).map_or(0, |at| at + 1);
        let needed = first_failing(earliest, after.len(), |at| {
            judge.passes(&[&after[..at], &[culprit]].concat(), &judges(&chain[..length]))
        })?;
        let partner = (needed > earliest).then(|| after[needed - 1]);
        held.push((culprit, Decision::Fails { after: after.to_vec(), partner }));
        (landing, next) = (after.to_vec(), culprit + 1);
    }
}

/// The user's own files have come to fail since the change started.
fn cannot_judge(one: usize, judge: &mut impl Judge) -> Result<bool> {
    Ok(!judge.passes(&[], &[one])? && judge.was_sound(one)?)
}

/// `start`, with every change from `next` on that can be merged.
fn extend(
    start: &[usize],
    next: usize,
    firsts: &[Option<usize>],
    judge: &mut impl Judge,
) -> Result<(Vec<usize>, Held)> {
    let (mut chain, mut left_out) = (start.to_vec(), Held::new());
    for (one, first) in firsts.iter().enumerate().skip(next) {
        if let Some(first) = first.filter(|first| !chain.contains(first)) {
            left_out.push((one, Decision::NeedsFirst(first)));
            continue;
        }
        chain.push(one);
        if !judge.merges(&chain)? {
            chain.pop();
            left_out.push((one, Decision::DoesNotMerge { after: chain.clone() }));
        }
    }
    Ok((chain, left_out))
}

/// A number from `low` to `high` that fails, where the one before it passes or is out of range. `high` is known to fail.
fn first_failing(mut low: usize, mut high: usize, mut passes: impl FnMut(usize) -> Result<bool>) -> Result<usize> {
    while low < high {
        let middle = low.midpoint(high);
        if passes(middle)? { low = middle + 1 } else { high = middle }
    }
    Ok(high)
}
