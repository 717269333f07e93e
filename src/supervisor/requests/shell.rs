//! What a shell needs that a Pi does not: to await an agent without taking its result, and to feed a batch.

use super::prepare::Work;
use crate::home::config::Config;
use crate::model::{AgentId, ParentKind, Slots};
use crate::protocol::request::{self, Request};
use crate::protocol::{Frame, Settled};
use crate::state::{ClientId, Ticket};
use crate::store;
use crate::supervisor::Supervisor;
use crate::wording::note;
use anyhow::{Result, anyhow};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct Shells {
    /// Who waits for which agent to settle.
    joins: Vec<(AgentId, Ticket)>,
    /// The commands that feed this batch, each with its `-j`.
    feeders: HashMap<ClientId, usize>,
    /// Items that a connected client has named, and may still have a request under way for.
    in_use: HashSet<(ClientId, AgentId)>,
}

impl Shells {
    pub fn is_anyone_waiting(&self) -> bool {
        !self.joins.is_empty() || !self.feeders.is_empty()
    }

    /// Each command once: a batch's has a join for every item.
    pub fn to_warn(&self) -> Vec<ClientId> {
        match self.feeders.is_empty() {
            true => self.joins.iter().map(|(_, ticket)| ticket.client).collect(),
            false => self.feeders.keys().copied().collect(),
        }
    }
}

/// The agent that a request from a shell is about. A shell always names it by its whole id.
fn subject(work: &Work) -> Option<&str> {
    match work {
        Work::Start(planned, _) => Some(&planned.id),
        Work::Plain(Request::Send(call)) => Some(&call.target),
        Work::Plain(Request::Land(call)) => Some(&call.target),
        Work::Plain(Request::Lend(call)) => Some(&call.agent),
        Work::Plain(Request::TakeOver(call)) => Some(&call.agent),
        Work::Plain(Request::HandBack(call)) => Some(&call.agent),
        Work::Plain(Request::Stop(call)) => call.target.as_deref(),
        Work::Plain(Request::Watch(call)) => call.agent.as_deref(),
        Work::Plain(Request::Join(call)) => Some(&call.agent),
        Work::Plain(Request::Remove(call)) => Some(&call.agent),
        _ => None,
    }
}

impl Supervisor {
    fn is_batch(&self) -> bool {
        ParentKind::of(&self.parent) == ParentKind::Batch
    }

    pub fn slots(&self, config: &Config) -> Slots {
        let slots = config.slots();
        Slots { agents: self.shells.feeders.values().copied().max().unwrap_or(slots.agents), ..slots }
    }

    /// Loads the item that a request is about, if it was let go.
    pub fn recall(&mut self, client: ClientId, work: Work) -> Result<Work> {
        let Some(id) = subject(&work).filter(|_| self.is_batch()) else { return Ok(work) };
        self.shells.in_use.insert((client, id.to_owned()));
        if !self.state.knows(id) {
            let folder = self.folder_for(&Config::read_or_salvage(&self.home), id);
            store::read_record(&folder)?.into_iter().for_each(|agent| self.state.recall(agent));
        }
        Ok(work)
    }

    pub fn let_go_of_spent_items(&mut self) {
        if !self.is_batch() {
            return;
        }
        let in_use: HashSet<_> = self.shells.in_use.iter().map(|(_, id)| id).collect();
        for id in self.state.spent() {
            if !in_use.contains(&id) && !self.unsaved.contains(&id) {
                self.state.forget(&id);
            }
        }
    }

    pub fn join(&mut self, ticket: Ticket, request::Join { agent }: request::Join) {
        if !self.state.knows(&agent) {
            return self.reply::<request::Join>(ticket, Err(anyhow!("The agent has been removed.")));
        }
        self.shells.joins.push((agent.clone(), ticket));
        self.tell_joined(&agent);
    }

    pub fn tell_joined(&mut self, id: &str) {
        let is_settled = !self.state.agent(id).is_active() && !self.state.is_landing(id);
        let joined = self.shells.joins.iter().filter(|(agent, _)| agent == id);
        for ticket in joined.map(|(_, ticket)| *ticket).collect::<Vec<_>>() {
            if is_settled {
                let record = self.state.agent(id).clone();
                self.reply::<request::Join>(ticket, Ok(Settled { folder: record.folder.clone(), record }));
            } else {
                self.send(ticket.client, &Frame::Agent(Box::new(self.state.view(id))));
            }
        }
        self.shells.joins.retain(|(agent, _)| !is_settled || agent != id);
    }

    pub fn admit_feeder(&mut self, client: ClientId, request::Feed { jobs }: request::Feed) -> Result<()> {
        self.shells.feeders.insert(client, jobs);
        self.workers.keep_between_runs();
        Ok(())
    }

    /// A batch that was stopped as a whole must not be fed its next items.
    pub fn dismiss_feeders(&mut self) {
        for client in self.shells.feeders.keys().copied().collect::<Vec<_>>() {
            self.send(client, &Frame::Bye(()));
            self.shell_left(client);
        }
    }

    pub fn shell_left(&mut self, client: ClientId) {
        self.shells.joins.retain(|(_, ticket)| ticket.client != client);
        self.shells.in_use.retain(|(user, _)| *user != client);
        if self.shells.feeders.remove(&client).is_some() && self.shells.feeders.is_empty() {
            let released = self.workers.stop_keeping();
            self.in_background(async { released.await.as_ref().map(note::leftovers) }, Self::warn_if_any);
        }
        self.let_go_of_spent_items();
    }
}
