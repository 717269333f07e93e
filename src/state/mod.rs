//! One parent's whole state as a pure value: an input and the time give effects, and `deadline` says when
//! time alone matters next. No IO, no clock.

mod admission;
mod clients;
mod clocks;
mod results;
mod runs;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;
mod view;

pub use admission::{Message, check_message, check_name};
pub use view::stored_view;

use crate::model::{Actor, Agent, AgentId, Millis, RunId, Slots, Status, Usage};
use crate::protocol::{Answer, Question};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;

pub type ClientId = u64;

/// A request that is owed a reply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ticket {
    pub client: ClientId,
    pub request: u64,
}

/// An agent and the index of one of its runs.
pub type RunRef = (AgentId, usize);

#[derive(Debug)]
pub enum Input {
    Attach {
        client: ClientId,
        host: String,
        can_answer: bool,
    },
    Park {
        client: ClientId,
        reloading: bool,
    },
    Quit {
        client: ClientId,
        keep: bool,
    },
    Disconnect(ClientId),
    /// The supervisor was told to end.
    Terminate,
    /// A record from `plan_spawn` or `plan_message`, now safely stored.
    Accept {
        client: ClientId,
        agent: Box<Agent>,
        slots: Slots,
    },
    Stop {
        ticket: Ticket,
        target: Option<String>,
        by: Actor,
    },
    Wait {
        ticket: Ticket,
        targets: Vec<String>,
        all: bool,
        elsewhere: Vec<RunId>,
    },
    Cancel(Ticket),
    Read {
        ticket: Ticket,
        target: String,
    },
    Claim {
        ticket: Ticket,
        runs: Vec<RunId>,
    },
    Release {
        client: ClientId,
        runs: Vec<RunId>,
    },
    Acknowledge(Vec<RunId>),
    Answer {
        agent: AgentId,
        question: String,
        answer: Answer,
    },
    Child(AgentId, Progress),
    Tick,
}

/// What a child does, in order. Every process ends with `Ended`, then `Gone`.
#[derive(Debug)]
pub enum Progress {
    /// Its worktree, if any, is made, and its process has been started.
    Booting,
    Ready,
    /// A sign of life. `waiting` is true while the model is not expected to speak.
    Heard {
        waiting: bool,
    },
    Activity(String),
    Output(String),
    /// The oldest unread message is now in the conversation.
    Took,
    Spent(Usage),
    Changed(PathBuf),
    Note(String),
    Asks(Question),
    /// The outcome is decided, and the child takes no more messages.
    Settled,
    Ended(Report),
    Gone,
}

#[derive(Debug, Default)]
pub struct Report {
    /// Why the run did not complete, if it did not.
    pub failure: Option<String>,
    /// The end of the child's stderr.
    pub stderr: String,
    pub preview: String,
    pub answer_bytes: u64,
    pub notes: Vec<String>,
}

/// To be performed in order: a `Save` comes before whatever announces it.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Save(AgentId),
    Show(AgentId),
    Launch(AgentId),
    /// Clean up after a run that a dead supervisor left, then report it as a child would.
    Recover(AgentId),
    Prompt(AgentId, String),
    Halt(AgentId),
    Answer {
        agent: AgentId,
        question: String,
        answer: Answer,
    },
    Reply {
        ticket: Ticket,
        results: Vec<RunRef>,
        text: String,
    },
    Owner {
        client: ClientId,
        owns: bool,
    },
}

#[derive(Clone, Debug)]
struct Verdict {
    outcome: Status,
    cause: Option<String>,
    wake: bool,
}

/// A live child. It outlasts its run's end by the time that cleaning up takes.
#[derive(Debug, Default)]
struct Process {
    run: usize,
    booting_since: Option<Millis>,
    ready_at: Option<Millis>,
    heard_at: Millis,
    waiting: bool,
    activity: String,
    output: String,
    /// Open dialogs, with the time at which the child stops waiting.
    questions: Vec<(Question, Option<Millis>)>,
    /// The run is ending: clocks, stops and messages no longer reach it.
    ending: bool,
    /// Set when the run was ended from outside, before the child settled.
    verdict: Option<Verdict>,
    /// Whether unread messages get a run of their own: yes after a late message, no after a stop.
    follow_up: Option<bool>,
}

pub struct Parent {
    agents: BTreeMap<AgentId, Agent>,
    processes: BTreeMap<AgentId, Process>,
    queue: VecDeque<AgentId>,
    slots: Slots,
    clients: clients::Clients,
    claims: BTreeMap<RunId, ClientId>,
    waits: Vec<results::Wait>,
    now: Millis,
    changed: BTreeSet<AgentId>,
    effects: Vec<Effect>,
}

impl Parent {
    /// Takes over stored agents. `starter` is the Pi that started this supervisor, if one did.
    pub fn restore(stored: Vec<Agent>, slots: Slots, starter: Option<String>, now: Millis) -> (Parent, Vec<Effect>) {
        let mut parent = Parent {
            agents: stored.into_iter().map(|agent| (agent.id.clone(), agent)).collect(),
            processes: BTreeMap::new(),
            queue: VecDeque::new(),
            slots,
            clients: clients::Clients::expecting(starter, now),
            claims: BTreeMap::new(),
            waits: Vec::new(),
            now,
            changed: BTreeSet::new(),
            effects: Vec::new(),
        };
        let mut active: Vec<_> = parent.agents.values().filter(|agent| agent.is_active()).collect();
        active.sort_by_key(|agent| agent.run().queued_at);
        let mut effects = Vec::new();
        for agent in active {
            if agent.run().started_at.is_some() {
                let process = Process {
                    run: agent.runs.len() - 1,
                    ending: true,
                    activity: "recovering".into(),
                    ..Process::default()
                };
                parent.processes.insert(agent.id.clone(), process);
                effects.push(Effect::Recover(agent.id.clone()));
            } else {
                parent.queue.push_back(agent.id.clone());
            }
        }
        (parent, effects)
    }

    /// An error is a refusal, for whoever asked; the state is then unchanged.
    pub fn step(&mut self, input: Input, now: Millis) -> Result<Vec<Effect>> {
        self.now = now;
        let is_token = matches!(input, Input::Child(_, Progress::Heard { .. }));
        match input {
            Input::Attach { client, host, can_answer } => self.attach(client, host, can_answer),
            Input::Park { client, reloading } => self.park(client, reloading),
            Input::Quit { client, keep } => self.quit(client, keep),
            Input::Disconnect(client) => self.disconnect(client),
            Input::Terminate => self.stop_all("Offshoot's supervisor was told to end."),
            Input::Accept { client, agent, slots } => self.accept(client, *agent, slots),
            Input::Stop { ticket, target, by } => self.stop_request(ticket, target, by)?,
            Input::Wait { ticket, targets, all, elsewhere } => self.wait(ticket, &targets, all, elsewhere)?,
            Input::Cancel(ticket) => self.cancel(ticket),
            Input::Read { ticket, target } => self.read(ticket, &target)?,
            Input::Claim { ticket, runs } => self.claim(ticket, &runs),
            Input::Release { client, runs } => self.claims.retain(|run, by| *by != client || !runs.contains(run)),
            Input::Acknowledge(runs) => self.acknowledge(&runs),
            Input::Answer { agent, question, answer } => self.answer(&agent, &question, answer),
            Input::Child(agent, progress) => self.progress(&agent, progress),
            Input::Tick => self.tick(),
        }
        // Signs of life come with every token, and can neither free a slot nor end a wait.
        if is_token {
            return Ok(Vec::new());
        }
        self.start_queued();
        // Views go out before replies, so that a client knows every agent that a reply speaks of.
        self.effects.extend(std::mem::take(&mut self.changed).into_iter().map(Effect::Show));
        self.serve_waits();
        Ok(std::mem::take(&mut self.effects))
    }

    pub fn agent(&self, id: &str) -> &Agent {
        &self.agents[id]
    }

    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.agents.values()
    }

    pub fn has_processes(&self) -> bool {
        !self.processes.is_empty()
    }

    /// Changes an agent's record, and has it stored and shown.
    fn edit(&mut self, id: &str) -> &mut Agent {
        self.effects.push(Effect::Save(id.to_owned()));
        self.changed.insert(id.to_owned());
        self.agents.get_mut(id).expect("inputs name known agents")
    }

    fn reply(&mut self, ticket: Ticket, text: String) {
        self.effects.push(Effect::Reply { ticket, results: Vec::new(), text });
    }
}
