//! What a run's record says when it has ended.

use super::scene::*;
use crate::model::*;
use crate::state::*;

#[test]
fn a_report_becomes_the_runs_end_and_only_a_failure_keeps_its_stderr() {
    for (cause, stderr) in [(None, ""), (Some(Cause::NoResponse), "noise")] {
        let mut scene = Scene::new();
        scene.spawn("a");
        let report =
            Report { cause, preview: "start".into(), answer_bytes: 9, stderr: "noise".into(), ..Report::default() };
        let effects = scene.child("a", [took("a"), Progress::Ended(report)]);
        assert!(effects.contains(&Effect::Concluded(("a".into(), 0))));
        let run = scene.parent.agent(&"a".into()).run();
        let end = run.end.as_ref().unwrap();
        assert_eq!((&*end.preview, end.answer_bytes, &*end.stderr, &run.notes[..]), ("start", 9, stderr, &[][..]));
    }
}

#[test]
fn only_the_later_of_two_runs_that_overlapped_is_warned_of_a_shared_file() {
    let mut scene = Scene::new();
    let finish = |scene: &mut Scene, name: &str, files: &[&str]| {
        scene.child(name, files.iter().map(|file| Progress::Changed(file.into())));
        scene.pass(1);
        scene.child(name, [took(name), ended(), Progress::Gone]);
        scene.parent.agent(&name.into()).run().notes.clone()
    };
    scene.spawn("a");
    scene.spawn("b");
    assert_eq!(finish(&mut scene, "a", &["shared", "own"]), []);
    let overlap = Note::Overlap { agent: "a".into(), files: vec!["shared".into()] };
    assert_eq!(finish(&mut scene, "b", &["shared", "shared", "other"]), [overlap]);
    scene.spawn("c");
    assert_eq!(finish(&mut scene, "c", &["shared"]), []);
}

#[test]
fn only_the_users_steer_is_noted() {
    let mut scene = Scene::new();
    scene.spawn("a");
    for (id, by) in [("models", Actor::Model), ("users", Actor::User)] {
        let mut steer = message(id, 0);
        steer.message.by = by;
        scene.accept(scene.parent.plan_message(PI, &"a".into(), steer));
        scene.child("a", [took(id)]);
    }
    assert_eq!(scene.parent.agent(&"a".into()).run().notes, [Note::UserSteered { message: "<users>".into() }]);
}

#[test]
fn a_record_that_is_behind_the_session_takes_the_outcome_that_was_told() {
    let card = serde_json::json!({ "run": "r", "name": "a", "outcome": "completed", "notes": [], "question": "Which?",
        "answer": "Which?", "answerBytes": 6, "durationMs": 30, "cost": 0, "fork": false, "model": "", "sessionFile": "" });
    let mut agent = Agent { runs: vec![Run { id: "r".into(), started_at: Some(100), ..Run::default() }], ..draft("a") };
    catch_up(&mut agent, &[("r".into(), serde_json::from_value(card).unwrap())].into());
    let end = agent.run().end.as_ref().unwrap();
    assert_eq!((end.at, end.wake, &*end.preview, end.question.as_deref()), (130, false, "Which?", Some("Which?")));
}
