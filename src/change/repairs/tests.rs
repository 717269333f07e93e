use super::*;
use crate::wording::text;
use LandResult::{Applied, Failed, Held};
use proptest::prelude::*;

const ASKED_AT: Millis = 100;

fn outcome(name: &str, result: LandResult) -> LandedAgent {
    LandedAgent {
        id: name.into(),
        name: name.into(),
        outcome: if result == Applied { LandOutcome::Done } else { LandOutcome::Refused },
        result,
        reason: None,
        can_resolve: result == Held,
        repairs: 0,
        joins: Vec::new(),
        files: Vec::new(),
        commit: None,
        check: None,
        message: String::new(),
    }
}

/// The agents are named a, b and so on.
fn after(results: &[LandResult]) -> Repairs {
    let entry = |(result, name): (&LandResult, char)| {
        let name = name.to_string();
        (AgentAddress { parent: "p".into(), id: name.as_str().into(), name: name.clone() }, outcome(&name, *result))
    };
    Repairs::after("r".into(), ASKED_AT, results.iter().zip('a'..).map(entry).collect())
}

fn seen(end: SeenEnd, marked: &[&str]) -> Event {
    let marked = marked.iter().map(PathBuf::from).collect();
    Event::Seen(SeenAgent { end, queued_at: 0, is_discarded: false, marked, cost: 0.0, duration: 0 })
}

fn landed(result: LandResult) -> Event {
    Event::Landed(Box::new(outcome("", result)))
}

/// The first change's repair is running. `old.test` was marked before it.
fn repairing() -> Repairs {
    let mut repairs = after(&[Held, Held]);
    for event in [seen(SeenEnd::Done, &["old.test"]), Event::SentBack] {
        repairs.record(event);
    }
    repairs
}

#[test]
fn a_repair_that_alters_tests_waits_for_the_person_and_the_next_change_goes_on() {
    let mut repairs = repairing();
    repairs.record(seen(SeenEnd::Done, &["old.test", "new.test"]));
    assert_eq!(repairs.changes[0].hindrance(), Some(Hindrance::AlteredTests(vec!["new.test".into()])));
    assert!(matches!(repairs.next(), Some(Step::Look { agent, run: None }) if agent.name == "b"));

    let mut repairs = repairing();
    repairs.record(seen(SeenEnd::Done, &["old.test"]));
    assert!(matches!(repairs.next(), Some(Step::Land { agent }) if agent.name == "a"));
}

#[test]
fn a_run_that_died_is_tried_again_and_one_at_its_limit_is_not() {
    let mut repairs = repairing();
    repairs.record(seen(SeenEnd::Unfinished("died".into()), &[]));
    assert!(matches!(repairs.next(), Some(Step::SendBack { errand: Errand::GoOn, .. })));

    let mut repairs = repairing();
    repairs.record(seen(SeenEnd::AtLimit("cost".into()), &[]));
    assert_eq!(repairs.changes[0].hindrance(), Some(Hindrance::Failed("cost".into())));
}

#[test]
fn work_that_began_after_the_request_lands_only_if_it_is_finished() {
    let text = || "x".to_owned();
    let ends = [
        SeenEnd::Done,
        SeenEnd::Stopped,
        SeenEnd::Asked(text()),
        SeenEnd::AtLimit(text()),
        SeenEnd::Unfinished(text()),
    ];
    for end in ends {
        for queued_at in [ASKED_AT - 1, ASKED_AT + 1] {
            let mut repairs = after(&[Held]);
            let Event::Seen(sight) = seen(end.clone(), &[]) else { panic!() };
            repairs.record(Event::Seen(SeenAgent { queued_at, ..sight }));
            let goes_on = queued_at < ASKED_AT || matches!(end, SeenEnd::Done);
            assert_eq!(repairs.next().is_some(), goes_on, "{end:?}");
        }
    }
}

#[test]
fn a_held_change_is_tried_again_only_if_something_has_moved() {
    let mut repairs = after(&[Applied, Held, Held]);
    repairs.record(seen(SeenEnd::Done, &[]));
    assert!(matches!(repairs.next(), Some(Step::SendBack { agent, .. }) if agent.name == "b"));
    repairs.record(Event::NothingToRepair);
    assert!(matches!(repairs.next(), Some(Step::Land { agent }) if agent.name == "b"));
    repairs.record(landed(Applied));
    repairs.record(seen(SeenEnd::Done, &[]));
    assert!(matches!(repairs.next(), Some(Step::Land { agent }) if agent.name == "c"));
}

proptest! {
    #![proptest_config(text::seeded(500))]

    /// Each number decides what comes of a step, and whether a crash or a stop comes with it.
    #[test]
    fn whatever_happens_repairs_end_and_go_one_at_a_time(
        results in prop::collection::vec(prop::sample::select(&[Applied, Held, Held, Failed][..]), 1..6),
        fates in prop::collection::vec(0..600usize, 200),
    ) {
        let mut repairs = after(&results);
        let mut running: Option<RunId> = None;
        let mut started = std::collections::BTreeSet::new();
        let mut latest = String::new();
        for fate in fates {
            let Some(step) = repairs.next() else { break };
            let (Step::Look { agent, .. } | Step::Land { agent } | Step::SendBack { agent, .. } | Step::Stop { agent, .. }) = &step;
            prop_assert!(agent.name >= latest);
            latest = agent.name.clone();
            prop_assert!(!repairs.is_stopped() || matches!(step, Step::Stop { .. }), "a step after the stop");
            let event = match &step {
                Step::SendBack { run, .. } => {
                    prop_assert!(running.as_ref().is_none_or(|own| own == run) && repairs.runs().contains(run));
                    started.insert(run.clone());
                    running = Some(run.clone());
                    Event::SentBack
                }
                Step::Land { .. } => {
                    prop_assert!(running.is_none());
                    landed([Applied, Held, Held, Failed][fate % 4])
                }
                Step::Look { .. } | Step::Stop { .. } => {
                    running = None;
                    let ends = [SeenEnd::Done, SeenEnd::Done, SeenEnd::Unfinished("x".into()), SeenEnd::Asked("?".into())];
                    seen(ends[fate % 4].clone(), &[])
                }
            };
            if fate < 60 {
                repairs = serde_json::from_str(&serde_json::to_string(&repairs).unwrap()).unwrap();
                prop_assert_eq!(repairs.next(), Some(step));
                continue;
            }
            if fate < 70 {
                repairs.stop();
            }
            repairs.record(event);
        }
        prop_assert_eq!((repairs.next(), running), (None, None));
        prop_assert_eq!(started.len(), repairs.changes.iter().map(|change| change.effort.runs.len()).sum::<usize>());
        prop_assert!(repairs.changes.iter().all(|change| change.effort.runs.len() <= 2));
    }
}
