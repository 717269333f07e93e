//! Agents that start from other agents' changes.

use super::scene::*;
use crate::model::*;
use crate::state::*;

fn in_worktree(name: &str, first: Option<&str>) -> Agent {
    let mut agent = draft(name);
    let on_top_of = first.map(|first| draft(first).address());
    agent.spec.worktree = Some(WorktreePlan { on_top_of, ..WorktreePlan::default() });
    agent
}

/// "a" runs, "b" is on top of it, and "c" on top of "b".
fn stack() -> Scene {
    let mut scene = Scene::new();
    for (name, first) in [("a", None), ("b", Some("a")), ("c", Some("b"))] {
        scene.accept(scene.parent.plan_spawn(PI, in_worktree(name, first), message(name, 0)));
    }
    scene
}

#[test]
fn a_follower_waits_for_its_first_without_holding_a_slot() {
    let mut scene = stack();
    assert_eq!((scene.status("b"), &*scene.parent.view(&"b".into()).activity), (Status::Queued, "waiting for a"));
    assert!(launches(&scene.spawn("other"), "other"));
    let effects = scene.child("a", [Progress::Took("a".into()), ended(), Progress::Gone]);
    assert!(launches(&effects, "b") && !launches(&effects, "c"));
}

#[test]
fn no_follower_starts_after_a_failure_a_failed_check_or_a_question() {
    let ends = [
        vec![Progress::Ended(Report { cause: Some(Cause::NoResponse), ..Report::default() })],
        vec![Progress::Checked(Some(Check::default())), ended()],
        vec![Progress::Ended(Report { question: Some("Which?".into()), ..Report::default() })],
    ];
    for end in ends {
        let mut scene = stack();
        scene.child("a", [took("a")].into_iter().chain(end).chain([Progress::Gone]));
        for (name, first) in [("b", "a"), ("c", "b")] {
            assert_eq!(scene.cause(name), Some(Cause::FirstDidNotFinish { name: first.into() }));
            assert_eq!(scene.parent.agent(&name.into()).unread.len(), 1, "its task is kept");
        }
        // Whoever resumes it has decided to go on with what there is.
        assert!(launches(&scene.accept(scene.parent.plan_message(PI, &"b".into(), message("again", 0))), "b"));
    }
}

#[test]
fn a_stop_of_all_is_the_cause_for_the_followers_too() {
    let mut scene = stack();
    scene.step(Input::Stop { ticket: ticket(1), target: None, by: Actor::User });
    assert_eq!(scene.cause("c"), Some(Cause::StoppedByUser));
}

#[test]
fn a_first_needs_changes_in_the_same_checkout() {
    let run = |end| vec![Run { end, ..Run::default() }];
    let second = in_worktree("b", Some("a"));
    let refusal =
        |first: Agent| check_first(&first, &second).map_or_else(|error| error.to_string(), |()| String::new());
    let running = Agent { runs: run(None), ..in_worktree("a", None) };
    let settled = Agent { runs: run(Some(End::new(0, None))), ..running.clone() };
    let mut elsewhere = running.clone();
    elsewhere.spec.worktree.iter_mut().for_each(|plan| plan.repository = "other".into());
    assert_eq!(refusal(running.clone()), "");
    assert_eq!(refusal(Agent { changes: Some(Standing::default()), ..settled.clone() }), "");
    assert!(refusal(settled).contains("no waiting changes"));
    assert!(refusal(elsewhere).contains("another checkout"));
    assert!(refusal(Agent { parent: "other".into(), ..running }).contains("another session"));
    assert!(refusal(draft("a")).contains("no worktree"));
}
