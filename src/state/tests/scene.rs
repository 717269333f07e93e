//! A parent with one Pi, on a clock that moves when it is told to.

use crate::model::*;
use crate::state::*;
use anyhow::Result;

pub const SLOTS: Slots = Slots { agents: 2, forks: 1 };
pub const PI: ClientId = 1;

pub const WALL: Millis = 1_800_000_000_000;

pub fn message(id: &str, steady: Millis) -> Submission {
    let limits = RunLimits {
        wall_clock_seconds: 60.0,
        inactivity_seconds: 10.0,
        startup_seconds: 5.0,
        cost_usd: 1.0,
        ..RunLimits::default()
    };
    let message = Message { id: id.into(), text: format!("<{id}>"), by: Actor::Model, at: at(steady).wall };
    Submission { message, anchor: None, limits }
}

pub fn draft(name: &str) -> Agent {
    Agent { id: name.into(), name: name.into(), ..Agent::default() }
}

pub struct Scene {
    pub parent: Parent,
    pub now: Millis,
}

impl Scene {
    pub fn new() -> Scene {
        let mut scene = Scene { parent: Parent::restore(Restored::default(), SLOTS, at(0)).0, now: 0 };
        scene.attach(PI);
        scene
    }

    pub fn step(&mut self, input: Input) -> Vec<Effect> {
        self.parent.step(input, at(self.now)).unwrap()
    }

    pub fn attach(&mut self, client: ClientId) -> Vec<Effect> {
        self.step(Input::Attach { client, host: format!("host {client}"), can_answer: true })
    }

    pub fn accept(&mut self, agent: Result<Agent>) -> Vec<Effect> {
        self.step(Input::Accept { client: PI, agent: Box::new(agent.unwrap()), slots: SLOTS, shell_env: None })
    }

    pub fn spawn(&mut self, name: &str) -> Vec<Effect> {
        self.accept(self.parent.plan_spawn(PI, draft(name), message(name, self.now)))
    }

    pub fn child(&mut self, name: &str, progress: impl IntoIterator<Item = Progress>) -> Vec<Effect> {
        progress.into_iter().flat_map(|progress| self.step(Input::Child(name.into(), progress))).collect()
    }

    pub fn stop(&mut self, name: &str) -> Vec<Effect> {
        self.step(Input::Stop { ticket: ticket(9), target: Some(name.into()), by: Actor::User })
    }

    pub fn pass(&mut self, millis: Millis) -> Vec<Effect> {
        self.now += millis;
        self.step(Input::Tick)
    }

    pub fn cause(&self, name: &str) -> Option<Cause> {
        self.parent.agent(&name.into()).run().cause().cloned()
    }

    pub fn status(&self, name: &str) -> Status {
        self.parent.agent(&name.into()).run().status()
    }

    /// How many results a request for "a"'s is handed.
    pub fn claim(&mut self, request: u64) -> usize {
        handed(&self.step(Input::Claim { ticket: ticket(request), runs: vec!["a".into()] }))
    }
}

pub fn ticket(request: u64) -> Ticket {
    Ticket { client: PI, request }
}

pub fn ended() -> Progress {
    Progress::Ended(Report::default())
}

pub fn handed(effects: &[Effect]) -> usize {
    effects.iter().map(|effect| if let Effect::Reply { results, .. } = effect { results.len() } else { 0 }).sum()
}

pub fn launches(effects: &[Effect], name: &str) -> bool {
    effects.contains(&Effect::Launch(name.into()))
}

/// The two clocks are far apart, so that mixing them up shows.
pub fn at(steady: Millis) -> Now {
    Now { wall: WALL + steady, steady }
}

pub fn took(id: &str) -> Progress {
    Progress::Took(id.into())
}
