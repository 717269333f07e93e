//! What a wait or a stop replies, and when.

use super::scene::*;
use crate::model::*;
use crate::state::*;

fn wait(scene: &mut Scene, targets: &[&str], all: bool) -> Vec<Effect> {
    scene.step(Input::Wait { ticket: ticket(1), targets: names(targets), all, elsewhere: Vec::new() })
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

/// The agents whose results it holds, and its remarks.
fn reply(effects: Vec<Effect>) -> Option<(Vec<String>, Vec<Remark>)> {
    effects.into_iter().find_map(|effect| match effect {
        Effect::Reply { results, remarks, .. } => {
            Some((results.into_iter().map(|run| run.0.to_string()).collect(), remarks))
        }
        _ => None,
    })
}

fn running(agents: &[&str]) -> Scene {
    let mut scene = Scene::new();
    for name in agents {
        scene.spawn(name);
        scene.child(name, [Progress::Ready, took(name)]);
    }
    scene
}

fn asks() -> Progress {
    Progress::Ended(Report { question: Some("Which?".into()), ..Report::default() })
}

#[test]
fn a_wait_for_one_ends_with_the_first_result_and_one_for_all_with_the_last() {
    let mut scene = running(&["a", "b"]);
    assert_eq!(reply(wait(&mut scene, &[], false)), None);
    assert_eq!(reply(scene.child("a", [ended()])), Some((names(&["a"]), vec![])));

    let mut scene = running(&["a", "b"]);
    wait(&mut scene, &[], true);
    assert_eq!(reply(scene.child("a", [ended()])), None);
    assert_eq!(reply(scene.child("b", [ended()])), Some((names(&["a", "b"]), vec![])));
    let delivered = Remark::AlreadyDelivered { names: names(&["a"]) };
    assert_eq!(reply(wait(&mut scene, &["a"], false)), Some((vec![], vec![Remark::NothingToWaitFor, delivered])));
}

#[test]
fn a_question_ends_a_wait_for_all_and_comes_first() {
    let mut scene = running(&["a", "b"]);
    wait(&mut scene, &[], true);
    let still_running = Remark::StillRunning { names: names(&["a"]) };
    assert_eq!(reply(scene.child("b", [asks()])), Some((names(&["b"]), vec![still_running])));
    scene.child("a", [ended()]);
    let unanswered = Remark::AwaitAnswers { names: names(&["b"]) };
    assert_eq!(reply(wait(&mut scene, &[], true)), Some((names(&["a"]), vec![unanswered])));

    let mut scene = running(&["a", "b"]);
    scene.child("a", [ended()]);
    scene.child("b", [asks()]);
    assert_eq!(reply(wait(&mut scene, &[], true)), Some((names(&["b", "a"]), vec![])));
}

#[test]
fn a_wait_without_targets_leaves_out_the_runs_of_another_branch() {
    let mut scene = running(&["a"]);
    let elsewhere = Input::Wait { ticket: ticket(1), targets: vec![], all: true, elsewhere: vec!["a".into()] };
    assert_eq!(reply(scene.step(elsewhere)), Some((vec![], vec![Remark::NothingToWaitFor])));
}

#[test]
fn a_stop_replies_when_the_run_has_ended_and_hands_the_result_only_to_the_model() {
    let mut scene = running(&["a", "b"]);
    assert_eq!(reply(scene.stop("a")), None);
    let stopped = Remark::Stopped { name: "a".into(), outcome: Status::Interrupted };
    assert_eq!(reply(scene.child("a", [ended()])), Some((vec![], vec![stopped])));

    scene.step(Input::Stop { ticket: ticket(2), target: Some("b".into()), by: Actor::Model });
    assert_eq!(reply(scene.child("b", [ended()])), Some((names(&["b"]), vec![])));
    let stop_all = Input::Stop { ticket: ticket(3), target: None, by: Actor::User };
    assert_eq!(reply(scene.step(stop_all)), Some((vec![], vec![Remark::NothingRunning])));
}

#[test]
fn a_wait_covers_its_targets_and_a_release_frees_only_the_runs_that_it_names() {
    let mut scene = running(&["a", "b"]);
    wait(&mut scene, &["a"], false);
    assert_eq!(["b", "a"].map(|name| handed(&scene.child(name, [ended()]))), [0, 1]);
    scene.step(Input::Release { client: PI, runs: vec!["b".into()] });
    assert_eq!(scene.claim(2), 0);
}
