//! Races inside the state, in exact orders that real processes would only hit by chance.

use super::scene::*;
use crate::model::*;
use crate::state::*;

#[test]
fn race_parallel_spawns_want_one_name_or_slot() {
    let mut scene = Scene::new();
    assert_eq!(["a", "b", "c"].map(|name| launches(&scene.spawn(name), name)), [true, true, false]);
    assert!(scene.parent.plan_spawn(PI, draft("a"), message("again", 0)).is_err());
    assert!(!launches(&scene.child("a", [took("a"), ended()]), "c"), "its process still holds the slot");
    assert!(launches(&scene.child("a", [Progress::Gone]), "c"));
}

#[test]
fn race_a_repeated_request_is_recognised() {
    let mut scene = Scene::new();
    scene.spawn("a");
    scene.accept(scene.parent.plan_message(PI, &"a".into(), message("steer", 0)));
    assert_eq!(["a", "steer", "other"].map(|id| scene.parent.accepted(id).is_some()), [true, true, false]);
}

#[test]
fn race_stop_while_queued_or_starting() {
    let mut scene = Scene::new();
    for name in ["a", "b", "queued"] {
        scene.spawn(name);
    }
    scene.stop("queued");
    assert!(scene.stop("a").contains(&Effect::Halt("a".into())));
    let late = scene.child("a", [Progress::Ready, took("a"), Progress::Settled, ended(), Progress::Gone]);
    assert!(!launches(&late, "queued"));
    assert_eq!([scene.status("a"), scene.status("queued")], [Status::Interrupted; 2]);
}

#[test]
fn race_a_message_against_settling_gets_a_run_of_its_own() {
    let mut scene = Scene::new();
    scene.spawn("a");
    scene.child("a", [Progress::Ready, took("a")]);
    scene.accept(scene.parent.plan_message(PI, &"a".into(), message("late", 0)));
    let effects = scene.child("a", [Progress::Settled, ended(), Progress::Gone]);
    assert!(effects.iter().any(|effect| matches!(effect, Effect::Prompt(_, message) if message.text == "<late>")));
    assert_eq!(scene.parent.agent(&"a".into()).runs[0].status(), Status::Completed);
}

#[test]
fn race_settle_against_stop_against_timeout() {
    let outcome = |first: &dyn Fn(&mut Scene)| {
        let mut scene = Scene::new();
        scene.spawn("a");
        scene.child("a", [Progress::Ready, took("a")]);
        first(&mut scene);
        scene.stop("a");
        scene.pass(100_000);
        scene.child("a", [Progress::Settled, ended()]);
        scene.cause("a")
    };
    assert_eq!(outcome(&|scene| drop(scene.child("a", [Progress::Settled]))), None);
    assert_eq!(outcome(&|_| {}), Some(Cause::StoppedByUser));
    assert_eq!(outcome(&|scene| drop(scene.pass(10_000))), Some(Cause::InactivityLimit { seconds: 10.0 }));
}

#[test]
fn race_a_wait_against_automatic_delivery() {
    let mut scene = Scene::new();
    scene.spawn("a");
    let wait =
        |request| Input::Wait { ticket: ticket(request), targets: Vec::new(), all: false, elsewhere: Vec::new() };
    scene.step(wait(1));
    scene.step(Input::Cancel(ticket(1)));
    assert_eq!(handed(&scene.child("a", [took("a"), ended()])), 0);
    assert_eq!((handed(&scene.step(wait(2))), scene.claim(3)), (1, 0));
    scene.step(Input::Release { client: PI, runs: vec!["a".into()] });
    assert_eq!((scene.claim(4), handed(&scene.step(wait(5)))), (1, 0));
    scene.step(Input::Disconnect(PI));
    scene.attach(PI);
    assert_eq!(scene.claim(6), 1);
    scene.step(Input::Acknowledge(vec!["a".into()]));
    assert_eq!(scene.claim(7), 0);
}

#[test]
fn race_the_pi_that_restarts_a_supervisor_keeps_the_right_to_deliver() {
    let found = || Restored { starter: Some("host 1".into()), ..Restored::default() };
    let start = || Scene { parent: Parent::restore(found(), SLOTS, at(0)).0, now: 0 };
    let owns = |client| vec![Effect::Owner { client, owns: true }];
    let mut scene = start();
    assert_eq!((scene.attach(2), scene.attach(1)), (vec![], owns(1)));
    let mut scene = start();
    assert_eq!((scene.attach(2), scene.pass(2000)), (vec![], owns(2)));
}
