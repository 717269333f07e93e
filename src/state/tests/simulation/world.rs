//! What the simulation keeps, and what must hold of it in the end.

use super::feeder::Feeder;
use super::shells::Verb;
use crate::model::*;
use crate::protocol::ResultCard;
use crate::state::tests::scene::{SLOTS, at};
use crate::state::*;
use anyhow::{Result, ensure};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// A fault in the state, made by changing it from outside.
#[derive(Clone, Copy, PartialEq)]
pub enum Bug {
    /// A run's end frees its slot and its agent while its process is still there.
    FreesProcessEarly,
    /// A result counts as delivered once it is handed over.
    AcknowledgesOnClaim,
    /// Messages are forgotten once they are written to the child.
    ForgetsUnread,
    /// A result that one request has is free for the next.
    ForgetsClaims,
    /// A new supervisor trusts the records alone.
    IgnoresTheSession,
    /// The agent counts as free while this goes on.
    Forgets(Job),
    /// A supervisor goes on serving after it was told to end.
    ForgetsShutdown,
    /// A group loses the members that it was offered.
    ForgetsGroups,
}

/// What uses an agent besides a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Job {
    Prestart,
    Landing,
    Open,
    HandBack,
    Removal,
}

#[derive(Default)]
pub struct Child {
    pub inbox: VecDeque<Message>,
    pub life: Life,
    pub must_fail: bool,
}

#[derive(Default, PartialEq)]
pub enum Life {
    #[default]
    Working,
    Settled,
    Ended,
}

#[derive(Default)]
pub struct Pi {
    pub client: Option<ClientId>,
    pub is_parked: bool,
    pub owns: bool,
    /// Results that it has been given, and has not recorded yet.
    pub in_hand: Vec<ResultCard>,
}

pub struct World {
    random: TestRng,
    serial: u64,
    pub bug: Option<Bug>,
    pub parent: Parent,
    pub now: Millis,
    pub disk: BTreeMap<AgentId, Agent>,
    pub disk_is_full: bool,
    pub unsaved: BTreeSet<AgentId>,
    pub children: BTreeMap<AgentId, Child>,
    pub jobs: BTreeMap<AgentId, Job>,
    pub line: Line<(Verb, AgentId)>,
    pub feeder: Option<Feeder>,
    pub removed: Vec<Agent>,
    pub is_shutting_down: bool,
    pub has_exited: bool,
    /// The kinds of input that the state has been given.
    pub sent: BTreeSet<&'static str>,
    pub pis: [Pi; 2],
    pub session: BTreeMap<RunId, ResultCard>,
    /// Requests that name an agent, and so may repeat a result that the session has.
    pub may_repeat: BTreeSet<u64>,
    pub accepted_messages: Vec<String>,
    pub read_by_children: String,
    pub outcomes: BTreeMap<RunId, End>,
    pub launched: BTreeSet<RunId>,
    /// The rarer things that have happened.
    pub seen: BTreeSet<&'static str>,
}

impl World {
    pub fn new(seed: u8, bug: Option<Bug>) -> World {
        World {
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]),
            serial: 0,
            bug,
            parent: Parent::restore(Restored::default(), SLOTS, at(0)).0,
            now: 0,
            disk: BTreeMap::new(),
            disk_is_full: false,
            unsaved: BTreeSet::new(),
            children: BTreeMap::new(),
            jobs: BTreeMap::new(),
            line: Line::default(),
            feeder: None,
            removed: Vec::new(),
            is_shutting_down: false,
            has_exited: false,
            sent: BTreeSet::new(),
            pis: Default::default(),
            session: BTreeMap::new(),
            may_repeat: BTreeSet::new(),
            accepted_messages: Vec::new(),
            read_by_children: String::new(),
            outcomes: BTreeMap::new(),
            launched: BTreeSet::new(),
            seen: BTreeSet::new(),
        }
    }

    pub fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn roll(&mut self, below: usize) -> usize {
        self.random.random_range(0..below)
    }

    pub fn pick<T: Clone>(&mut self, items: Vec<T>) -> Option<T> {
        items.get(self.roll(items.len().max(1))).cloned()
    }

    pub fn check_that_nothing_is_lost(&self) -> Result<()> {
        ensure!(self.jobs.is_empty(), "{:?} is left running", self.jobs);
        ensure!(!self.parent.is_busy(), "the supervisor can never leave");
        ensure!(self.disk.keys().all(|id| self.parent.knows(id)), "an agent is neither removed nor back");
        self.feeder.iter().try_for_each(Feeder::check_that_all_was_answered)?;
        let agents = || self.disk.values().chain(&self.removed);
        for run in agents().flat_map(|agent| &agent.runs) {
            ensure!(run.end.is_some(), "{} has no outcome", run.id);
            ensure!(self.session.contains_key(&run.id) && !run.is_undelivered(), "the result of {} is lost", run.id);
            ensure!(self.session[&run.id].outcome == run.status(), "{} did not end as its parent was told", run.id);
        }
        let unread: String = agents().flat_map(|agent| &agent.unread).map(|message| &*message.text).collect();
        for text in &self.accepted_messages {
            let copies = self.read_by_children.matches(text).count() + unread.matches(text).count();
            ensure!(copies == 1, "the message {text} is lost or doubled");
        }
        Ok(())
    }
}
