//! Races inside the state, in exact orders that real processes would only hit by chance.

use super::*;
use crate::model::{RunLimits, Spec};

pub const SLOTS: Slots = Slots { agents: 2, forks: 1 };
const PI: ClientId = 1;

pub fn message(id: &str, at: Millis) -> Message {
    let limits =
        RunLimits { wall_clock_seconds: 60.0, inactivity_seconds: 10.0, startup_seconds: 5.0, ..RunLimits::default() };
    Message { id: id.into(), text: format!("<{id}>"), by: Actor::Model, anchor: None, limits, at }
}

pub fn draft(name: &str) -> Agent {
    Agent { id: name.into(), name: name.into(), ..Agent::default() }
}

struct Scene {
    parent: Parent,
    now: Millis,
}

impl Scene {
    fn new() -> Scene {
        let mut scene = Scene { parent: Parent::restore(Vec::new(), SLOTS, None, 0).0, now: 0 };
        scene.attach(PI);
        scene
    }

    fn step(&mut self, input: Input) -> Vec<Effect> {
        self.parent.step(input, self.now).unwrap()
    }

    fn attach(&mut self, client: ClientId) -> Vec<Effect> {
        self.step(Input::Attach { client, host: format!("host {client}"), can_answer: true })
    }

    fn accept(&mut self, agent: Result<Agent>) -> Vec<Effect> {
        self.step(Input::Accept { client: PI, agent: Box::new(agent.unwrap()), slots: SLOTS })
    }

    fn spawn(&mut self, name: &str) -> Vec<Effect> {
        self.accept(self.parent.plan_spawn(PI, draft(name), message(name, self.now)))
    }

    fn child(&mut self, name: &str, progress: impl IntoIterator<Item = Progress>) -> Vec<Effect> {
        progress.into_iter().flat_map(|progress| self.step(Input::Child(name.into(), progress))).collect()
    }

    fn stop(&mut self, name: &str) -> Vec<Effect> {
        self.step(Input::Stop { ticket: ticket(9), target: Some(name.into()), by: Actor::User })
    }

    fn pass(&mut self, millis: Millis) -> Vec<Effect> {
        self.now += millis;
        self.step(Input::Tick)
    }

    fn status(&self, name: &str) -> Status {
        self.parent.agent(name).run().status()
    }

    /// How many results a request for "a"'s is handed.
    fn claim(&mut self, request: u64) -> usize {
        handed(&self.step(Input::Claim { ticket: ticket(request), runs: vec!["a".into()] }))
    }
}

fn ticket(request: u64) -> Ticket {
    Ticket { client: PI, request }
}

fn ended() -> Progress {
    Progress::Ended(Report::default())
}

fn handed(effects: &[Effect]) -> usize {
    effects.iter().map(|effect| if let Effect::Reply { results, .. } = effect { results.len() } else { 0 }).sum()
}

fn launches(effects: &[Effect], name: &str) -> bool {
    effects.contains(&Effect::Launch(name.into()))
}

#[test]
fn race_parallel_spawns_want_one_name_or_slot() {
    let mut scene = Scene::new();
    assert_eq!(["a", "b", "c"].map(|name| launches(&scene.spawn(name), name)), [true, true, false]);
    assert!(scene.parent.plan_spawn(PI, draft("a"), message("again", 0)).is_err());
    assert!(!launches(&scene.child("a", [Progress::Took, ended()]), "c"), "its process still holds the slot");
    assert!(launches(&scene.child("a", [Progress::Gone]), "c"));
}

#[test]
fn race_a_repeated_request_is_recognised() {
    let mut scene = Scene::new();
    scene.spawn("a");
    scene.accept(scene.parent.plan_message(PI, "a", message("steer", 0)));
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
    let late = scene.child("a", [Progress::Ready, Progress::Took, Progress::Settled, ended(), Progress::Gone]);
    assert!(!launches(&late, "queued"));
    assert_eq!([scene.status("a"), scene.status("queued")], [Status::Interrupted; 2]);
}

#[test]
fn race_a_message_against_settling_gets_a_run_of_its_own() {
    let mut scene = Scene::new();
    scene.spawn("a");
    scene.child("a", [Progress::Ready, Progress::Took]);
    scene.accept(scene.parent.plan_message(PI, "a", message("late", 0)));
    let effects = scene.child("a", [Progress::Settled, ended(), Progress::Gone]);
    assert!(effects.contains(&Effect::Prompt("a".into(), "<late>".into())));
    assert_eq!(scene.parent.agent("a").runs[0].status(), Status::Completed);
}

#[test]
fn race_settle_against_stop_against_timeout() {
    let outcome = |first: &dyn Fn(&mut Scene)| {
        let mut scene = Scene::new();
        scene.spawn("a");
        scene.child("a", [Progress::Ready, Progress::Took]);
        first(&mut scene);
        scene.stop("a");
        scene.pass(100_000);
        scene.child("a", [Progress::Settled, ended()]);
        scene.parent.agent("a").run().end.clone().unwrap().cause.unwrap_or_default()
    };
    assert_eq!(outcome(&|scene| drop(scene.child("a", [Progress::Settled]))), "");
    assert_eq!(outcome(&|_| {}), "The user stopped it.");
    assert!(outcome(&|scene| drop(scene.pass(10_000))).contains("inactivitySeconds"));
}

#[test]
fn race_a_wait_against_automatic_delivery() {
    let mut scene = Scene::new();
    scene.spawn("a");
    let wait =
        |request| Input::Wait { ticket: ticket(request), targets: Vec::new(), all: false, elsewhere: Vec::new() };
    scene.step(wait(1));
    scene.step(Input::Cancel(ticket(1)));
    assert_eq!(handed(&scene.child("a", [Progress::Took, ended()])), 0);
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
    let start = || Scene { parent: Parent::restore(Vec::new(), SLOTS, Some("host 1".into()), 0).0, now: 0 };
    let owns = |client| vec![Effect::Owner { client, owns: true }];
    let mut scene = start();
    assert_eq!((scene.attach(2), scene.attach(1)), (vec![], owns(1)));
    let mut scene = start();
    assert_eq!((scene.attach(2), scene.pass(2000)), (vec![], owns(2)));
}

#[test]
fn no_clock_runs_in_the_queue_in_a_launcher_or_against_a_question() {
    let mut scene = Scene::new();
    let sandboxed = Agent { spec: Spec { launcher: vec!["srun".into()], ..Spec::default() }, ..draft("b") };
    scene.spawn("a");
    scene.accept(scene.parent.plan_spawn(PI, sandboxed, message("b", 0)));
    scene.spawn("queued");
    scene.child("a", [Progress::Ready, Progress::Asks(Question { id: "q".into(), ..Question::default() })]);
    assert_eq!(scene.parent.deadline(), Some(60_000), "only a's wall clock");
    scene.pass(30_000);
    scene.step(Input::Answer { agent: "a".into(), question: "q".into(), answer: Answer::Confirmed(true) });
    assert_eq!(scene.parent.deadline(), Some(40_000));
}

#[test]
fn a_full_queue_and_too_many_unread_messages_are_refused() {
    let mut scene = Scene::new();
    for number in 0..1002 {
        scene.spawn(&format!("n{number}"));
    }
    assert!(scene.parent.plan_spawn(PI, draft("x"), message("x", 0)).unwrap_err().to_string().contains("1000 runs"));
    for number in 1..64 {
        scene.accept(scene.parent.plan_message(PI, "n5", message(&format!("m{number}"), 0)));
    }
    assert!(scene.parent.plan_message(PI, "n5", message("x", 0)).unwrap_err().to_string().contains("64 unread"));
}
