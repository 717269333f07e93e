//! What a shell needs that a Pi does not: a batch's items, which are loaded when they are named.

use super::prepare::Work;
use crate::home::config::Config;
use crate::model::ParentKind;
use crate::protocol::Settled;
use crate::protocol::request::{self, Request};
use crate::state::{Input, Offer, Ticket};
use crate::store;
use crate::supervisor::Supervisor;
use anyhow::Result;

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
        Work::Plain(Request::Offer(call)) => Some(&call.agent),
        _ => None,
    }
}

impl Supervisor {
    fn is_batch(&self) -> bool {
        ParentKind::of(&self.parent) == ParentKind::Batch
    }

    /// Loads the item that a request is about, if it was let go.
    pub fn recall(&mut self, work: Work) -> Result<Work> {
        let Some(id) = subject(&work).filter(|_| self.is_batch()) else { return Ok(work) };
        if !self.state.knows(id) {
            let folder = self.folder_for(&Config::read_or_salvage(&self.home), id);
            store::read_record(&folder)?.into_iter().for_each(|agent| self.state.recall(agent));
        }
        Ok(work)
    }

    pub fn let_go_of_delivered_items(&mut self) {
        if self.is_batch() {
            self.state.let_go(|id| !self.unsaved.contains(id));
        }
    }

    pub fn offer(&mut self, ticket: Ticket, request::Offer { agent, starts }: request::Offer) -> Result<()> {
        let has_failed = self.state.knows(&agent) && self.state.agent(&agent).run().has_failed();
        let can_resume = !has_failed || store::check_memory(self.state.agent(&agent)).is_ok();
        self.step(Input::Offer { ticket, offer: Offer { agent, starts, can_resume } })
    }

    pub fn settled(&self, id: &str) -> Settled {
        let record = self.state.agent(id).clone();
        Settled { folder: record.folder.clone(), record }
    }
}
