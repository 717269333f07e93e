//! The landing queue's policy, against made-up projects in which any changes may clash.

use crate::change::bisection::{Decision, Judge, Partner, Reason, decide, most_checks, partner_of};
use crate::wording::text::seeded;
use anyhow::Result;
use proptest::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default)]
struct Project {
    /// The check fails when all changes of one of these are in.
    clashes: Vec<Vec<usize>>,
    conflicts: Vec<(usize, usize)>,
    /// The base fails, unless the change that was started to fix it is in.
    is_broken: bool,
    fix: Option<usize>,
    /// The runs that fail for no reason, by their number.
    flakes: BTreeSet<usize>,
    /// What each run has said, by its chain.
    said: BTreeMap<Vec<usize>, Vec<bool>>,
}

impl Project {
    fn works(&self, chain: &[usize]) -> bool {
        let is_fixed = !self.is_broken || self.fix.is_some_and(|fix| chain.contains(&fix));
        is_fixed && !self.clashes.iter().any(|clash| clash.iter().all(|one| chain.contains(one)))
    }

    fn run(&mut self, chain: &[usize]) -> bool {
        let passed = self.works(chain) && !self.flakes.contains(&self.checks_run());
        self.said.entry(chain.to_vec()).or_default().push(passed);
        passed
    }

    fn decide(&mut self, firsts: &[Option<usize>]) -> Decision {
        decide((0..firsts.len()).collect(), firsts, most_checks(firsts.len()), self).unwrap()
    }
}

impl Judge for Project {
    fn merges(&mut self, chain: &[usize]) -> Result<bool> {
        Ok(!self.conflicts.iter().any(|(one, other)| chain.contains(one) && chain.contains(other)))
    }

    fn passes(&mut self, chain: &[usize]) -> Result<bool> {
        let known = self.said.get(chain).and_then(|runs| runs.last().copied());
        Ok(!self.merges(chain)? || known.unwrap_or_else(|| self.run(chain)))
    }

    fn passes_again(&mut self, chain: &[usize]) -> Result<bool> {
        Ok(self.said[chain].len() < 2 && self.run(chain))
    }

    fn is_base_at_fault(&mut self, _: &[usize]) -> Result<bool> {
        Ok(!self.run(&[]) && !self.run(&[]))
    }

    fn mends_base(&mut self, one: usize) -> Result<bool> {
        Ok(self.fix == Some(one) && self.passes(&[one])?)
    }

    fn checks_run(&self) -> usize {
        self.said.values().map(Vec::len).sum()
    }
}

#[test]
fn all_that_pass_cost_one_check_and_a_culprit_is_run_twice_and_named_with_its_partner() {
    let mut sound = Project::default();
    assert_eq!(sound.decide(&[None; 200]).landing.len(), 200);
    assert_eq!(sound.checks_run(), 1);
    for culprit in 0..8 {
        for partner in (0..culprit).map(Some).chain([None]) {
            let clashes = vec![partner.into_iter().chain([culprit]).collect()];
            let mut project = Project { clashes, ..Project::default() };
            let Decision { landing, held, .. } = project.decide(&[None; 8]);
            let after = Vec::from_iter(0..culprit);
            assert_eq!(held, [(culprit, Reason::Fails { after: after.clone() })]);
            assert_eq!(project.said[&Vec::from_iter(0..=culprit)], [false, false]);
            let found = partner_of(culprit, None, &after, most_checks(8), &mut project).unwrap();
            assert_eq!(found, partner.map_or(Partner::None, Partner::Change));
            assert!(landing.len() == 7 && project.checks_run() <= 12, "{project:?}");
        }
    }
}

#[test]
fn changes_that_all_fail_cost_two_checks_each_at_most() {
    for count in [8, 24, 200] {
        let mut project = Project { clashes: (0..count).map(|one| vec![one]).collect(), ..Project::default() };
        assert_eq!(project.decide(&vec![None; count]).held.len(), count);
        assert!(project.checks_run() <= 2 * count, "{}", project.checks_run());
    }
}

#[test]
fn one_failure_by_chance_holds_nothing_back() {
    for count in 1..12 {
        let mut project = Project { flakes: [0].into(), ..Project::default() };
        assert_eq!(project.decide(&vec![None; count]).landing.len(), count);
        for flake in 1..6 {
            let mut project = Project { flakes: [flake].into(), clashes: vec![vec![count]], ..Project::default() };
            let decision = project.decide(&vec![None; count + 1]);
            assert_eq!(decision.landing, Vec::from_iter(0..count), "{project:?}");
        }
    }
}

#[test]
fn many_true_failures_do_not_cost_a_sound_change_its_second_run() {
    for flake in 0..24 {
        let clashes = (1..9).map(|one| vec![one]).collect();
        let mut project = Project { flakes: [flake].into(), clashes, ..Project::default() };
        assert_eq!(project.decide(&[None; 10]).landing, [0, 9], "{project:?}");
    }
}

#[test]
fn a_base_that_fails_judges_nothing_unless_a_change_mends_it() {
    let broken = Project { is_broken: true, ..Project::default() };
    assert_eq!(broken.clone().decide(&[None; 3]), Decision { unjudged: vec![0, 1, 2], ..Decision::default() });
    let mut mended = Project { fix: Some(1), clashes: vec![vec![2]], ..broken };
    assert_eq!(mended.decide(&[None; 3]).landing, [1, 0]);
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn only_what_passed_lands_and_nothing_is_held_without_cause_or_past_the_budget(
        clashes in prop::collection::vec(prop::collection::vec(0..9usize, 1..4), 0..9),
        conflicts in prop::collection::vec((0..9usize, 0..9usize), 0..3),
        firsts in prop::collection::vec(prop::option::weighted(0.2, 0..9usize), 9),
        (is_broken, fix) in (prop::bool::weighted(0.3), prop::option::of(0..9usize)),
    ) {
        let firsts: Vec<_> = firsts.into_iter().enumerate().map(|(one, first)| first.filter(|first| *first < one)).collect();
        let mut project = Project { clashes, conflicts, is_broken, fix: fix.filter(|_| is_broken), ..Project::default() };
        let Decision { landing, held, unjudged } = project.decide(&firsts);

        let mut all: Vec<_> = landing.iter().chain(&unjudged).chain(held.iter().map(|(one, _)| one)).copied().collect();
        all.sort();
        prop_assert_eq!(all, Vec::from_iter(0..9));
        let is_after_a_pass = |(_, reason): &&(usize, Reason)| matches!(reason, Reason::Fails { after } if !after.is_empty());
        prop_assert!(project.checks_run() <= 18 + held.iter().filter(is_after_a_pass).count());
        prop_assert!(landing.is_empty() || project.said[&landing].last() == Some(&true));
        prop_assert!(landing.iter().filter_map(|one| firsts[*one]).all(|first| landing.contains(&first)));
        prop_assert!(unjudged.is_empty() || is_broken && landing.is_empty());
        for (one, reason) in held {
            let with = |after: &[usize]| [after, &[one]].concat();
            match reason {
                Reason::NeedsFirst(first) => prop_assert!(!landing.contains(&first)),
                Reason::DoesNotMerge { after } => prop_assert!(!project.merges(&with(&after)).unwrap()),
                Reason::Fails { after } => prop_assert!(landing.starts_with(&after) && !project.works(&with(&after))),
            }
        }
    }
}
