//! The landing queue's policy, against made-up projects in which any changes may clash.

use crate::state::bisection::{Decision, Judge, decide};
use crate::wording::text::seeded;
use anyhow::Result;
use proptest::prelude::*;
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default)]
struct Project {
    /// The check fails when all changes of one of these are in.
    clashes: Vec<Vec<usize>>,
    conflicts: Vec<(usize, usize)>,
    /// The user's files fail, unless the change that was started to fix them is in.
    is_broken: bool,
    fix: Option<usize>,
    checked: BTreeSet<Vec<usize>>,
}

impl Project {
    fn works(&self, chain: &[usize]) -> bool {
        let is_fixed = !self.is_broken || self.fix.is_some_and(|fix| chain.contains(&fix));
        is_fixed && !self.clashes.iter().any(|clash| clash.iter().all(|one| chain.contains(one)))
    }
}

impl Judge for Project {
    fn merges(&mut self, chain: &[usize]) -> Result<bool> {
        Ok(!self.conflicts.iter().any(|(one, other)| chain.contains(one) && chain.contains(other)))
    }

    fn passes(&mut self, chain: &[usize], judges: &[usize]) -> Result<bool> {
        if judges.is_empty() || !self.merges(chain)? {
            return Ok(true);
        }
        self.checked.insert(chain.to_vec());
        Ok(self.works(chain))
    }

    fn was_sound(&mut self, one: usize) -> Result<bool> {
        Ok(self.fix != Some(one))
    }
}

#[test]
fn all_that_pass_cost_one_check_and_one_culprit_among_eight_at_most_eight() {
    let mut sound = Project::default();
    assert_eq!(decide(&[None; 200], &mut sound).unwrap().0.len(), 200);
    assert_eq!(sound.checked.len(), 1);
    for culprit in 0..8 {
        for partner in (0..culprit).map(Some).chain([None]) {
            let mut project =
                Project { clashes: vec![partner.into_iter().chain([culprit]).collect()], ..Project::default() };
            let (landing, held) = decide(&[None; 8], &mut project).unwrap();
            assert_eq!(held, [(culprit, Decision::Fails { after: (0..culprit).collect(), partner })]);
            assert!(landing.len() == 7 && project.checked.len() <= 8, "{project:?}");
        }
    }
}

#[test]
fn broken_files_excuse_sound_changes_and_not_the_one_that_was_to_fix_them() {
    let broken = Project { is_broken: true, ..Project::default() };
    let mut unfixed = broken.clone();
    assert_eq!(decide(&[None; 3], &mut unfixed).unwrap().0, [0, 1, 2]);
    let mut fixed_badly = Project { fix: Some(1), clashes: vec![vec![1]], ..broken };
    assert_eq!(decide(&[None; 3], &mut fixed_badly).unwrap().0, [0, 2]);
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn files_that_passed_never_fail_after_a_landing_and_nothing_is_held_without_cause(
        clashes in prop::collection::vec(prop::collection::vec(0..9usize, 1..4), 0..4),
        conflicts in prop::collection::vec((0..9usize, 0..9usize), 0..3),
        firsts in prop::collection::vec(prop::option::weighted(0.2, 0..9usize), 9),
        (is_broken, fix) in (prop::bool::weighted(0.3), prop::option::of(0..9usize)),
    ) {
        let firsts: Vec<_> = firsts.into_iter().enumerate().map(|(one, first)| first.filter(|first| *first < one)).collect();
        let mut project = Project { clashes, conflicts, is_broken, fix: fix.filter(|_| is_broken), ..Project::default() };
        let (landing, held) = decide(&firsts, &mut project).unwrap();

        let mut all: Vec<_> = landing.iter().chain(held.iter().map(|(one, _)| one)).copied().collect();
        all.sort();
        prop_assert_eq!(all, Vec::from_iter(0..9));
        prop_assert!(landing.is_sorted() && project.merges(&landing).unwrap());
        prop_assert!(landing.iter().filter_map(|one| firsts[*one]).all(|first| landing.contains(&first)));
        if !is_broken || project.fix.is_some_and(|fix| landing.contains(&fix)) {
            prop_assert!(project.works(&landing) && (landing.is_empty() || project.checked.contains(&landing)));
        }
        for (one, decision) in held {
            let with = |after: &[usize]| [after, &[one]].concat();
            match decision {
                Decision::NeedsFirst(first) => prop_assert!(!landing.contains(&first)),
                Decision::DoesNotMerge { after } => prop_assert!(landing.starts_with(&after) && !project.merges(&with(&after)).unwrap()),
                Decision::Fails { after, .. } => prop_assert!(landing.starts_with(&after) && !project.works(&with(&after))),
            }
        }
    }
}
