//! What the coming and going of Pis means for the runs.

use super::scene::*;
use crate::model::*;
use crate::protocol::Dialog;
use crate::state::*;

const WATCHER: ClientId = 2;

#[test]
fn after_a_crash_of_pi_only_a_run_from_the_shell_leaves_the_queue() {
    let mut scene = Scene::new();
    for name in ["a", "b", "queued"] {
        scene.spawn(name);
    }
    let mut from_shell = message("shell", 0);
    from_shell.message.by = Actor::Terminal;
    scene.accept(scene.parent.plan_spawn(PI, draft("shell"), from_shell));
    scene.step(Input::Disconnect(PI));
    let effects = scene.child("a", [ended(), Progress::Gone]);
    assert_eq!(["queued", "shell"].map(|name| launches(&effects, name)), [false, true]);
}

#[test]
fn a_watcher_or_a_shell_that_quits_stops_nothing_and_the_owner_does() {
    let mut scene = Scene::new();
    scene.attach(WATCHER);
    scene.spawn("a");
    assert_eq!([WATCHER, 99].map(|client| scene.parent.check_control(client).is_ok()), [false, true]);
    let mut halts = |client| scene.step(Input::Quit { client, keep: false }).contains(&Effect::Halt("a".into()));
    assert_eq!([WATCHER, 99, PI].map(&mut halts), [false, false, true]);
}

#[test]
fn a_reload_keeps_the_right_to_deliver_and_a_switch_passes_it_on() {
    let mut scene = Scene::new();
    scene.attach(WATCHER);
    let passed_on = Effect::Owner { client: WATCHER, owns: true };
    let parks = |reloading| scene.step(Input::Park { client: PI, reloading }).contains(&passed_on);
    assert_eq!([true, false].map(parks), [false, true]);
}

#[test]
fn a_dialog_is_declined_unless_the_owner_can_answer() {
    let mut scene = Scene::new();
    scene.step(Input::Attach { client: PI, host: "host 1".into(), can_answer: false });
    scene.attach(WATCHER);
    scene.spawn("a");
    let effects = scene.child("a", [Progress::Dialog(Dialog::default())]);
    assert!(effects.iter().any(|effect| matches!(effect, Effect::Answer { .. })));
}

#[test]
fn the_pi_that_started_the_supervisor_is_awaited_for_two_seconds() {
    let found = Restored { starter: Some("host 1".into()), ..Restored::default() };
    assert_eq!(Parent::restore(found, SLOTS, at(500)).0.deadline(), Some(2500));
}
