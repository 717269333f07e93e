//! Random inputs, crashes and restarts on a virtual clock. The simulation plays the disk, the children and Pi,
//! and judges the state only by its effects.

use super::tests::{SLOTS, draft, message};
use super::*;
use crate::model::{End, Fork, ForkKind};
use anyhow::ensure;
use proptest::prelude::{Rng, RngExt};
use proptest::test_runner::{RngAlgorithm, TestRng};

const SEEDS: u8 = 150;
const STEPS: usize = 400;

/// A fault in the state, made by changing it from outside.
#[derive(Clone, Copy, PartialEq)]
enum Bug {
    /// A run's end frees its slot and its agent while its process is still there.
    FreesProcessEarly,
    /// A result counts as delivered once it is handed over.
    AcknowledgesOnClaim,
    /// Messages are forgotten once they are written to the child.
    ForgetsUnread,
}

#[derive(Default)]
struct Child {
    inbox: VecDeque<String>,
    settled: bool,
    ended: bool,
    halted: bool,
}

struct Simulation {
    random: TestRng,
    bug: Option<Bug>,
    parent: Parent,
    now: Millis,
    disk: BTreeMap<AgentId, Agent>,
    children: BTreeMap<AgentId, Child>,
    pi: Option<ClientId>,
    serial: u64,
    /// Results that Pi has been handed, and those that its session holds.
    in_hand: Vec<RunId>,
    session: Vec<RunId>,
    accepted_messages: Vec<String>,
    read_by_children: String,
    outcomes: BTreeMap<RunId, End>,
    launched: BTreeSet<RunId>,
}

impl Simulation {
    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    fn pick<T: Clone>(&mut self, items: Vec<T>) -> Option<T> {
        items.get(self.random.next_u32() as usize % items.len().max(1)).cloned()
    }

    fn step(&mut self, input: Input) -> Result<()> {
        let effects = self.parent.step(input, self.now)?;
        self.perform(effects)
    }

    fn perform(&mut self, effects: Vec<Effect>) -> Result<()> {
        for effect in effects {
            match effect {
                Effect::Save(id) => self.save(self.parent.agent(&id).clone())?,
                Effect::Show(id) => {
                    ensure!(self.disk[&id] == *self.parent.agent(&id), "{id} is shown before it is stored")
                }
                Effect::Launch(id) => {
                    ensure!(self.children.insert(id.clone(), Child::default()).is_none(), "{id} has two processes");
                    ensure!(self.launched.insert(self.disk[&id].run().id.clone()), "a run of {id} is run twice");
                    let forks = self.children.keys().filter(|id| self.disk[*id].spec.fork.is_some()).count();
                    ensure!(forks <= SLOTS.forks && self.children.len() - forks <= SLOTS.agents, "too many processes");
                }
                Effect::Recover(id) => {
                    drop(self.children.insert(id, Child { settled: true, halted: true, ..Child::default() }))
                }
                Effect::Prompt(id, text) => self.children.entry(id).or_default().inbox.push_back(text),
                Effect::Halt(id) => self.children.entry(id).or_default().halted = true,
                Effect::Reply { results, .. } => {
                    for (id, index) in results {
                        let run = &self.disk[&id].runs[index];
                        ensure!(run.end.is_some(), "{} is handed over before it is stored", run.id);
                        ensure!(!self.in_hand.contains(&run.id), "{} is handed over twice", run.id);
                        self.in_hand.push(run.id.clone());
                    }
                }
                Effect::Answer { .. } | Effect::Owner { .. } => {}
            }
        }
        Ok(())
    }

    fn save(&mut self, agent: Agent) -> Result<()> {
        for (run, end) in agent.runs.iter().filter_map(|run| Some((run, run.end.clone()?))) {
            let end = End { acknowledged: false, ..end };
            ensure!(*self.outcomes.entry(run.id.clone()).or_insert(end.clone()) == end, "{} has two outcomes", run.id);
        }
        self.disk.insert(agent.id.clone(), agent);
        Ok(())
    }

    fn request(&mut self, client: ClientId) -> Result<()> {
        let ticket = Ticket { client, request: self.next_serial() };
        let id = format!("r{}", ticket.request);
        let target = self.pick(self.disk.keys().cloned().collect());
        let planned = match (self.random.random_range(0..8), target) {
            (0..2, Some(target)) => self.parent.plan_message(client, &target, message(&id, self.now)),
            (2, Some(target)) => {
                let by = self.pick(vec![Actor::Model, Actor::User]).unwrap_or_default();
                return self.step(Input::Stop { ticket, target: Some(target), by });
            }
            (3, _) => {
                return self.step(Input::Wait {
                    ticket,
                    targets: Vec::new(),
                    all: ticket.request.is_multiple_of(2),
                    elsewhere: Vec::new(),
                });
            }
            (4, _) => return self.step(Input::Cancel(Ticket { client, request: ticket.request - 1 })),
            (5, _) => return self.deliver(client),
            (kind, _) => {
                let mut agent = draft(&id);
                agent.spec.fork = (kind == 6).then(|| Fork {
                    kind: ForkKind::Full,
                    pi_args: Vec::new(),
                    template_list: String::new(),
                    inherited: 0,
                });
                self.parent.plan_spawn(client, agent, message(&id, self.now))
            }
        }?;
        self.save(planned.clone())?;
        self.accepted_messages.push(format!("<{id}>"));
        self.step(Input::Accept { client, agent: Box::new(planned), slots: SLOTS })
    }

    /// As the extension does it: acknowledge what the session holds, and claim the rest.
    fn deliver(&mut self, client: ClientId) -> Result<()> {
        let offered = self.parent.agents().flat_map(|agent| stored_view(agent).offers).map(|offer| offer.run);
        let (recorded, runs): (Vec<_>, Vec<_>) = offered.partition(|run| self.session.contains(run));
        self.step(Input::Acknowledge(recorded))?;
        self.step(Input::Claim { ticket: Ticket { client, request: 0 }, runs })?;
        if self.bug == Some(Bug::AcknowledgesOnClaim) {
            self.step(Input::Acknowledge(self.in_hand.clone()))?;
        }
        Ok(())
    }

    fn record(&mut self) {
        for run in std::mem::take(&mut self.in_hand) {
            self.session.extend((!self.session.contains(&run)).then_some(run));
        }
    }

    fn advance_child(&mut self) -> Result<()> {
        let Some(id) = self.pick(self.children.keys().cloned().collect()) else { return Ok(()) };
        let luck = self.random.random_range(0..10);
        let child = self.children.get_mut(&id).expect("it was just picked");
        let progress = if child.ended {
            self.children.remove(&id);
            Progress::Gone
        } else if child.settled {
            child.ended = true;
            Progress::Ended(Report { failure: (luck < 2 || child.halted).then(|| "broke".into()), ..Report::default() })
        } else if luck < 3 {
            child.settled = true;
            Progress::Settled
        } else if let Some(text) = child.inbox.pop_front() {
            self.read_by_children += &text;
            Progress::Took
        } else if luck < 6 {
            Progress::Ready
        } else {
            Progress::Heard { waiting: luck == 9 }
        };
        if self.bug == Some(Bug::ForgetsUnread) && matches!(progress, Progress::Settled) {
            self.parent.agents.entry(id.clone()).and_modify(|agent| agent.unread.clear());
        }
        let has_ended = matches!(progress, Progress::Ended(_));
        self.step(Input::Child(id.clone(), progress))?;
        if self.bug == Some(Bug::FreesProcessEarly) && has_ended {
            self.parent.processes.remove(&id);
        }
        Ok(())
    }

    fn attach(&mut self) -> Result<ClientId> {
        if let Some(client) = self.pi {
            return Ok(client);
        }
        let client = self.next_serial();
        self.pi = Some(client);
        self.step(Input::Attach { client, host: client.to_string(), can_answer: false }).map(|()| client)
    }

    fn random_event(&mut self) -> Result<()> {
        match (self.random.random_range(0..100), self.pi) {
            (0..2, _) => {
                let (parent, effects) = Parent::restore(self.disk.values().cloned().collect(), SLOTS, None, self.now);
                (self.parent, self.pi, self.children) = (parent, None, BTreeMap::new());
                self.record();
                self.perform(effects)
            }
            (kind @ 2..6, Some(client)) => {
                (self.pi, self.in_hand) = (None, Vec::new());
                self.step(if kind < 4 { Input::Disconnect(client) } else { Input::Quit { client, keep: kind == 4 } })?;
                self.in_hand.clear();
                Ok(())
            }
            (6..12, _) => {
                self.now += self.random.random_range(0..8000);
                self.step(Input::Tick)?;
                ensure!(self.parent.deadline().is_none_or(|at| at > self.now), "a deadline has passed unheeded");
                Ok(())
            }
            (12..17, _) => {
                self.record();
                Ok(())
            }
            (17..40, Some(client)) => self.request(client),
            (17..25, None) => self.attach().map(drop),
            _ => self.advance_child(),
        }
    }

    fn finish(&mut self) -> Result<()> {
        let client = self.attach()?;
        while !self.children.is_empty() {
            self.advance_child()?;
        }
        for _round in 0..2 {
            self.deliver(client)?;
            self.record();
        }
        for run in self.disk.values().flat_map(|agent| &agent.runs) {
            ensure!(run.end.is_some(), "{} has no outcome", run.id);
            ensure!(self.session.contains(&run.id) && !run.is_undelivered(), "the result of {} is lost", run.id);
        }
        let unread: String = self.disk.values().flat_map(|agent| agent.unread.clone()).collect();
        for text in &self.accepted_messages {
            let copies = self.read_by_children.matches(text).count() + unread.matches(text).count();
            ensure!(copies == 1, "the message {text} is lost or doubled");
        }
        Ok(())
    }
}

/// The number of runs that were launched, or the first broken invariant.
fn simulate(seed: u8, bug: Option<Bug>) -> Result<usize> {
    let mut simulation = Simulation {
        random: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]),
        bug,
        parent: Parent::restore(Vec::new(), SLOTS, None, 0).0,
        now: 0,
        disk: BTreeMap::new(),
        children: BTreeMap::new(),
        pi: None,
        serial: 0,
        in_hand: Vec::new(),
        session: Vec::new(),
        accepted_messages: Vec::new(),
        read_by_children: String::new(),
        outcomes: BTreeMap::new(),
        launched: BTreeSet::new(),
    };
    (0..STEPS).try_for_each(|_| simulation.random_event())?;
    simulation.finish().map(|()| simulation.launched.len())
}

#[test]
fn the_invariants_hold_under_random_inputs_crashes_and_restarts() {
    let runs: usize =
        (0..SEEDS).map(|seed| simulate(seed, None).unwrap_or_else(|error| panic!("seed {seed}: {error}"))).sum();
    assert!(runs > 2000, "only {runs} runs were exercised");
}

#[test]
fn the_simulation_catches_planted_bugs() {
    for (bug, symptom) in [
        (Bug::FreesProcessEarly, "processes"),
        (Bug::AcknowledgesOnClaim, "is lost"),
        (Bug::ForgetsUnread, "lost or doubled"),
    ] {
        let caught = (0..SEEDS).find_map(|seed| simulate(seed, Some(bug)).err()).expect("the bug went unnoticed");
        assert!(caught.to_string().contains(symptom), "{caught}");
    }
}
