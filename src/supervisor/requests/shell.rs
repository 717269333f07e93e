//! What a shell needs that a Pi does not: a batch's items, which are loaded when they are named.

use super::prepare::Work;
use crate::home::config::Config;
use crate::model::{AgentId, ParentKind};
use crate::protocol::Settled;
use crate::protocol::request::{self, Request};
use crate::state::{Input, Offer, Ticket};
use crate::store;
use crate::supervisor::Supervisor;
use anyhow::Result;

/// The agents that a request from a shell is about. A shell always names them by their whole ids.
fn subjects(work: &Work) -> Vec<&str> {
    match work {
        Work::Start(planned, _) => vec![&planned.id],
        Work::Plain(Request::Send(call)) => vec![&call.target],
        Work::Plain(Request::Land(call)) => call.targets.iter().map(|target| target.agent.as_str()).collect(),
        Work::Plain(Request::Reserve(call)) => call.targets.iter().map(AgentId::as_str).collect(),
        Work::Plain(Request::Reconnect(call)) => vec![&call.agent],
        Work::Plain(Request::AwaitPane(call)) => vec![&call.agent],
        Work::Plain(Request::TakeOver(call)) => vec![&call.agent],
        Work::Plain(Request::HandBack(call)) => vec![&call.agent],
        Work::Plain(Request::Stop(call)) => call.target.as_deref().into_iter().collect(),
        Work::Plain(Request::Watch(call)) => call.agent.as_deref().into_iter().collect(),
        Work::Plain(Request::Join(call)) => vec![&call.agent],
        Work::Plain(Request::Remove(call)) => vec![&call.agent],
        Work::Plain(Request::Offer(call)) => vec![&call.agent],
        _ => Vec::new(),
    }
}

impl Supervisor {
    fn is_batch(&self) -> bool {
        ParentKind::of(&self.parent) == ParentKind::Batch
    }

    /// Loads the items that a request is about, if they were let go.
    pub fn recall(&mut self, work: Work) -> Result<Work> {
        for id in subjects(&work).into_iter().map(AgentId::from) {
            if self.is_batch() && !self.state.knows(&id) {
                let folder = self.folder_for(&Config::read_or_salvage(&self.home), &id);
                store::read_record(&folder)?.into_iter().for_each(|agent| self.state.recall(agent));
            }
        }
        Ok(work)
    }

    pub fn unload_delivered_items(&mut self) {
        if self.is_batch() {
            self.state.unload(|id| !self.unsaved.contains(id) && !self.pending_saves.contains_key(id));
        }
    }

    pub fn offer(&mut self, ticket: Ticket, request::Offer { agent, starts }: request::Offer) -> Result<()> {
        let has_failed = self.state.knows(&agent) && self.state.agent(&agent).run().has_failed();
        let can_resume = !has_failed || store::check_memory(self.state.agent(&agent)).is_ok();
        self.step(Input::Offer { ticket, offer: Offer { agent, starts, can_resume } })
    }

    pub fn settled(&self, id: &AgentId) -> Settled {
        let record = self.state.agent(id).clone();
        Settled { folder: record.folder.clone(), record }
    }
}
