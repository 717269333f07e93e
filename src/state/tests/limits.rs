//! Clocks and bounds.

use super::scene::*;
use crate::model::*;
use crate::protocol::{Dialog, DialogAnswer};
use crate::state::*;

fn dialog(timeout: Option<f64>) -> Progress {
    Progress::Dialog(Dialog { id: "d".into(), timeout, ..Dialog::default() })
}

#[test]
fn no_clock_runs_in_the_queue_in_a_launcher_or_against_a_dialog() {
    let mut scene = Scene::new();
    let sandboxed = Agent { spec: Spec { launcher: vec!["srun".into()], ..Spec::default() }, ..draft("b") };
    scene.accept(scene.parent.plan_spawn(PI, sandboxed, message("b", 0)));
    scene.spawn("a");
    scene.spawn("queued");
    assert_eq!(scene.parent.deadline(), Some(60_000), "making a worktree is under the time limit");
    scene.child("b", [Progress::Booting]);
    scene.child("a", [Progress::Booting]);
    assert_eq!(scene.parent.deadline(), Some(5000), "without a launcher, the start is timed");
    scene.child("a", [dialog(Some(7000.0))]);
    assert_eq!(scene.parent.deadline(), Some(7000), "only the dialog's own");
    scene.pass(7000);
    assert_eq!((scene.parent.deadline(), scene.parent.view(&"a".into()).dialogs), (Some(12_000), vec![]));
    scene.child("a", [Progress::Ready, dialog(None)]);
    assert_eq!(scene.parent.deadline(), Some(67_000), "only a's wall clock");
    scene.pass(30_000);
    scene.step(Input::Answer { agent: "a".into(), dialog: "d".into(), answer: DialogAnswer::Confirmed(true) });
    assert_eq!(scene.parent.deadline(), Some(47_000));

    scene.child("a", [ended(), Progress::Gone]);
    scene.child("queued", [Progress::Booting, Progress::Ready]);
    assert_eq!(scene.parent.deadline(), Some(47_000), "its 37 s in the queue do not count");
}

#[test]
fn silence_counts_only_while_the_model_is_awaited() {
    let mut scene = Scene::new();
    scene.spawn("a");
    scene.child("a", [Progress::Ready, Progress::Alive { awaits_model: false }]);
    scene.pass(20_000);
    scene.child("a", [Progress::Alive { awaits_model: true }]);
    assert_eq!(scene.parent.deadline(), Some(30_000));
    scene.child("a", [Progress::Alive { awaits_model: false }]);
    scene.pass(40_000);
    scene.child("a", [ended()]);
    assert_eq!(scene.cause("a"), Some(Cause::TimeLimit { seconds: 60.0 }));
    assert_eq!(scene.parent.agent(&"a".into()).run().end.as_ref().map(|end| end.at), Some(WALL + 60_000));
}

#[test]
fn the_cost_limit_stops_a_run_that_passes_it_and_not_one_that_reaches_it() {
    let mut scene = Scene::new();
    scene.spawn("a");
    let spend = |total| Progress::Spent(Usage { cost: Cost { total, ..Cost::default() }, ..Usage::default() });
    let halt = Effect::Halt("a".into());
    assert!(!scene.child("a", [Progress::Ready, spend(1.0)]).contains(&halt));
    assert!(scene.child("a", [spend(0.01), ended()]).contains(&halt));
    assert_eq!(scene.cause("a"), Some(Cause::CostLimit { dollars: 1.0 }));
}

#[test]
fn a_full_queue_and_too_many_unread_messages_are_refused() {
    let mut scene = Scene::new();
    for number in 0..1002 {
        scene.spawn(&format!("n{number}"));
    }
    assert!(scene.parent.plan_spawn(PI, draft("x"), message("x", 0)).unwrap_err().to_string().contains("1000 runs"));
    for number in 1..64 {
        scene.accept(scene.parent.plan_message(PI, &"n5".into(), message(&format!("m{number}"), 0)));
    }
    assert!(
        scene.parent.plan_message(PI, &"n5".into(), message("x", 0)).unwrap_err().to_string().contains("64 unread")
    );
}

#[test]
fn a_limit_of_zero_is_none() {
    let mut scene = Scene::new();
    scene.accept(scene.parent.plan_spawn(
        PI,
        draft("a"),
        Submission { limits: RunLimits::default(), ..message("a", 0) },
    ));
    let spent = Progress::Spent(Usage { cost: Cost { total: 5.0, ..Cost::default() }, ..Usage::default() });
    assert!(!scene.child("a", [Progress::Ready, spent]).contains(&Effect::Halt("a".into())));
    assert_eq!(scene.parent.deadline(), None);
}

#[test]
fn forks_and_fresh_agents_have_slots_of_their_own() {
    let mut scene = Scene::new();
    let fork = Fork { kind: ForkKind::Full, pi_args: Vec::new(), template_list: String::new(), inherited: 0 };
    let fork = Agent { spec: Spec { fork: Some(fork), ..Spec::default() }, ..draft("fork") };
    scene.accept(scene.parent.plan_spawn(PI, fork, message("fork", 0)));
    assert_eq!(["a", "b", "c"].map(|name| launches(&scene.spawn(name), name)), [true, true, false]);
}
