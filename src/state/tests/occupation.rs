//! What occupies an agent, what has to wait for it, and the supervisor's own end.

use super::scene::*;
use crate::model::*;
use crate::protocol::Env;
use crate::state::*;
use std::sync::Arc;

const SHELL: ClientId = 7;

fn with_settled(names: &[&str]) -> Scene {
    let mut scene = Scene::new();
    for name in names {
        scene.spawn(name);
        scene.child(name, [took(name), ended(), Progress::Gone]);
    }
    scene
}

fn landing(names: &[&str]) -> Input {
    let agents = names.iter().map(|name| AgentId::from(*name)).collect();
    Input::BeginLanding { ticket: ticket(5), agents, action: LandAction::Apply, by: Actor::User }
}

#[test]
fn a_landing_occupies_all_its_agents_or_none_and_shows_its_progress() {
    let mut scene = with_settled(&["a", "b"]);
    scene.spawn("busy");
    assert!(scene.parent.step(landing(&["a", "busy"]), at(0)).is_err() && !scene.parent.is_landing(&"a".into()));
    scene.step(landing(&["a", "b"]));
    scene.step(Input::LandingProgress { agent: "b".into(), activity: Some(Activity::Checking("make".into())) });
    assert_eq!(scene.parent.view(&"b".into()).activity, "check: make");
    assert!(!launches(&scene.accept(scene.parent.plan_message(PI, &"a".into(), message("more", 0))), "a"));
    assert!(launches(&scene.step(Input::Landed { agent: "a".into(), changes: None }), "a"));
}

#[test]
fn a_landing_is_cancelled_once_by_whatever_ends_its_request() {
    let stop =
        |target: Option<&str>| Input::Stop { ticket: ticket(9), target: target.map(Into::into), by: Actor::User };
    for end in [Input::Cancel(ticket(5)), Input::Disconnect(PI), Input::Terminate, stop(None), stop(Some("b"))] {
        let mut scene = with_settled(&["a", "b"]);
        scene.step(landing(&["a", "b"]));
        assert_eq!(scene.step(Input::Disconnect(SHELL)), []);
        assert_eq!(scene.step(end).iter().filter(|effect| **effect == Effect::CancelLanding(ticket(5))).count(), 1);
        assert!(scene.parent.is_busy());
    }
}

#[test]
fn a_stop_and_the_time_limit_reach_a_run_that_hangs_after_its_child_has_settled() {
    let ends: [fn(&mut Scene) -> Vec<Effect>; 3] =
        [|scene| scene.stop("a"), |scene| scene.pass(60_000), |scene| scene.step(Input::Terminate)];
    for end in ends {
        let mut scene = Scene::new();
        scene.spawn("a");
        scene.child("a", [Progress::Ready, took("a"), Progress::Settled]);
        assert!(end(&mut scene).contains(&Effect::Halt("a".into())));
        scene.child("a", [ended()]);
        assert_eq!((scene.status("a"), scene.parent.deadline()), (Status::Completed, None));
    }
}

#[test]
fn a_terminated_supervisor_takes_no_work_and_a_second_signal_ends_it() {
    let mut scene = with_settled(&["settled"]);
    scene.spawn("a");
    assert!(!scene.step(Input::Terminate).contains(&Effect::Exit));
    let refusals = [
        scene.parent.plan_spawn(PI, draft("b"), message("b", 0)).err(),
        scene.parent.plan_message(PI, &"a".into(), message("steer", 0)).err(),
        scene.parent.step(landing(&["settled"]), at(0)).err(),
    ];
    assert!(refusals.iter().all(|error| error.as_ref().unwrap().to_string().contains("shutting down")));
    assert_eq!(scene.step(Input::Terminate), [Effect::Exit]);
}

#[test]
fn a_late_steer_runs_with_the_environment_of_the_shell_that_sent_it() {
    let mut scene = Scene::new();
    let send = |scene: &mut Scene, agent: anyhow::Result<Agent>, key: &str| {
        let mut env = Env::default();
        env.set("KEY", key);
        let (agent, shell_env) = (Box::new(agent.unwrap()), Some(Arc::new(env)));
        scene.step(Input::Accept { client: SHELL, agent, slots: SLOTS, shell_env });
    };
    let key = |scene: &Scene| scene.parent.shell_env(&"a".into()).unwrap().get("KEY").unwrap().to_owned();
    let planned = scene.parent.plan_spawn(SHELL, draft("a"), message("a", 0));
    send(&mut scene, planned, "first");
    scene.child("a", [took("a"), Progress::Settled]);
    let planned = scene.parent.plan_message(SHELL, &"a".into(), message("late", 0));
    send(&mut scene, planned, "steerer");
    let planned = scene.parent.plan_spawn(SHELL, draft("b"), message("b", 0));
    send(&mut scene, planned, "other");
    assert_eq!(key(&scene), "first");
    assert!(launches(&scene.child("a", [ended(), Progress::Gone]), "a"));
    assert_eq!(key(&scene), "steerer");
}

#[test]
fn race_a_wait_does_not_overtake_a_message_that_a_hand_back_holds_up() {
    let mut scene = with_settled(&["a", "b"]);
    scene.step(Input::TakeOver { client: SHELL, agent: "a".into() });
    assert_eq!(scene.step(Input::ClosedByUser("a".into())), [Effect::HandBack("a".into())]);
    let mut line = Line::default();
    line.join(PI, Need::Record("a".into()), "send");
    line.join(PI, Need::Nothing, "wait");
    line.join(SHELL, Need::Exclusive(vec!["b".into()]), "another client's");
    let mut served = |scene: &Scene| std::iter::from_fn(|| line.next(&scene.parent)).collect::<Vec<_>>();
    assert_eq!(served(&scene), ["another client's"]);
    scene.step(Input::HandedBack { agent: "a".into(), run: None, changes: None });
    assert_eq!(served(&scene), ["send", "wait"]);
}

#[test]
fn a_removal_touches_neither_the_right_to_deliver_nor_a_wait_for_others() {
    let mut scene = with_settled(&["old"]);
    scene.step(Input::Acknowledge(vec!["old".into()]));
    scene.spawn("a");
    let targets = vec!["old".into(), "a".into()];
    scene.step(Input::Wait { ticket: ticket(1), targets, all: true, elsewhere: Vec::new() });
    assert_eq!(scene.step(Input::Remove { client: SHELL, agent: "old".into() }), [Effect::Hide("old".into())]);
    assert_eq!(scene.step(Input::RemovalEnded { agent: "old".into(), is_gone: true }), []);
    assert_eq!(handed(&scene.child("a", [took("a"), ended()])), 1);
}

#[test]
fn a_pane_that_never_comes_is_given_up_with_its_keys() {
    let mut scene = with_settled(&["a"]);
    scene.step(Input::AwaitPane { client: PI, agent: "a".into(), launch: Default::default() });
    assert_eq!((scene.parent.is_busy(), scene.parent.deadline()), (true, Some(20_000)));
    scene.pass(20_000);
    assert!(!scene.parent.is_busy() && scene.parent.pane_launch(&"a".into()).is_none());
}
