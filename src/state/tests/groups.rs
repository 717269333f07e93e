//! Which members of a group start, go on, or wait.

use super::scene::*;
use crate::model::*;
use crate::state::*;

const FEEDER: ClientId = 7;

fn opened(rules: GroupRules) -> Scene {
    let mut scene = Scene::new();
    scene.step(Input::OpenGroup { ticket: Ticket { client: FEEDER, request: 1 }, rules });
    scene
}

fn turns(effects: Vec<Effect>) -> Vec<Turn> {
    effects
        .iter()
        .filter_map(|effect| if let Effect::Turn { turn, .. } = effect { Some(*turn) } else { None })
        .collect()
}

fn offer(scene: &mut Scene, name: &str, starts: u32) -> Vec<Effect> {
    let offer = Offer { agent: name.into(), starts, can_resume: name != "damaged" };
    scene.step(Input::Offer { ticket: Ticket { client: FEEDER, request: 2 }, offer })
}

fn start(scene: &mut Scene, name: &str) {
    assert_eq!(turns(offer(scene, name, 0)), [Turn::Start]);
    scene.spawn(name);
    assert_eq!(turns(offer(scene, name, 1)), []);
}

fn end(scene: &mut Scene, name: &str, cause: Option<Cause>) -> Vec<Turn> {
    turns(scene.child(name, [took(name), Progress::Ended(Report { cause, ..Report::default() }), Progress::Gone]))
}

fn has_ended(effects: &[Effect], end: GroupEnd) -> bool {
    effects.contains(&Effect::GroupEnded(Ticket { client: FEEDER, request: 1 }, end))
}

#[test]
fn a_stored_member_goes_on_only_if_it_was_cut_off_or_is_to_be_retried() {
    for (retry_failed, failed) in [(false, Turn::Stored), (true, Turn::Resume)] {
        let mut scene = opened(GroupRules { retry_failed, ..GroupRules::default() });
        for (name, cause, turn) in [
            ("done", None, Turn::Stored),
            ("failed", Some(Cause::NoResponse), failed),
            ("stopped", Some(Cause::StoppedByUser), Turn::Resume),
            ("damaged", Some(Cause::StoppedByUser), Turn::CannotResume),
        ] {
            scene.spawn(name);
            end(&mut scene, name, cause);
            assert_eq!(turns(offer(&mut scene, name, 0)), [turn], "{name}");
        }
    }
}

#[test]
fn a_member_goes_on_after_one_crash_and_not_after_two() {
    let mut scene = opened(GroupRules::default());
    start(&mut scene, "a");
    assert_eq!(end(&mut scene, "a", Some(Cause::SupervisorDied)), [Turn::Resume]);
    scene.accept(scene.parent.plan_message(PI, &"a".into(), message("go on", 0)));
    offer(&mut scene, "a", 2);
    assert_eq!(end(&mut scene, "a", Some(Cause::SupervisorDied)), [Turn::Ended]);
}

#[test]
fn after_three_equal_failures_members_run_alone_and_after_three_more_none_does() {
    let mut scene = opened(GroupRules::default());
    for name in ["1", "2", "3"] {
        start(&mut scene, name);
        end(&mut scene, name, Some(Cause::NoResponse));
    }
    start(&mut scene, "4");
    for (running, next) in [("4", "5"), ("5", "6")] {
        assert_eq!(turns(offer(&mut scene, next, 0)), []);
        assert_eq!(end(&mut scene, running, Some(Cause::NoResponse)), [Turn::Ended, Turn::Start]);
        scene.spawn(next);
        offer(&mut scene, next, 1);
    }
    end(&mut scene, "6", Some(Cause::NoResponse));
    assert!(has_ended(&offer(&mut scene, "7", 0), GroupEnd::KeepsFailing));
}

#[test]
fn a_member_that_was_let_go_keeps_its_name_and_counts_against_the_budget() {
    let mut scene = opened(GroupRules { budget: Some(0.5), ..GroupRules::default() });
    start(&mut scene, "a");
    scene.child("a", [Progress::Spent(Usage { cost: Cost { total: 0.5, ..Cost::default() }, ..Usage::default() })]);
    end(&mut scene, "a", None);
    scene.step(Input::Acknowledge(vec!["a".into()]));
    let record = scene.parent.agent(&"a".into()).clone();
    scene.parent.unload(|_| true);
    assert_eq!((scene.parent.knows(&"a".into()), scene.parent.free_name("a", &"id".into())), (false, "a-2".into()));
    assert!(has_ended(&offer(&mut scene, "b", 0), GroupEnd::BudgetUsed));
    scene.parent.recall(record);
    assert_eq!((turns(offer(&mut scene, "a", 0)), scene.parent.cost()), (vec![Turn::Stored], 0.5));
}

#[test]
fn race_a_stop_of_a_group_reaches_a_member_that_is_being_started() {
    let mut scene = opened(GroupRules::default());
    offer(&mut scene, "a", 0);
    assert!(
        scene.step(Input::EndGroup { client: FEEDER, end: GroupEnd::Stopped }).contains(&Effect::KeepWorker(false))
    );
    scene.spawn("a");
    assert!(offer(&mut scene, "a", 1).contains(&Effect::Halt("a".into())));
    assert_eq!(end(&mut scene, "a", None), [Turn::Dropped]);
}
