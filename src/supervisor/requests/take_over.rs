//! The user opens an agent in a Pi of their own, which `offshoot open` runs. The record says since when, and the
//! agent's `OpenLock` whether that Pi is still there.

use super::accept::refresh_for_resume;
use super::hand_back::{self, Visit};
use crate::home::config::Config;
use crate::model::{Actor, AgentId};
use crate::os::job::Job;
use crate::protocol::{Handover, Text, request};
use crate::state::{ClientId, Input, PaneLaunch, Ticket};
use crate::store::{self, open_lock::OpenLock};
use crate::supervisor::Supervisor;
use crate::wording::workspace;
use anyhow::{Result, anyhow};
use std::time::Duration;

/// Nobody can stop a hand-back, and a filter may hang.
const CAPTURE_PATIENCE: Duration = Duration::from_secs(120);

impl Supervisor {
    /// Also finds a Pi that was killed, and so could not say that it has gone.
    pub fn notice_closed_pis(&mut self) {
        let closed = self.state.taken_over().filter(|agent| !OpenLock::is_taken(agent));
        for id in closed.map(|agent| agent.id.clone()).collect::<Vec<_>>() {
            self.feed(Input::ClosedByUser(id));
        }
    }

    pub fn begin_hand_back(&mut self, id: &AgentId) {
        let (agent, job) = (self.state.agent(id).clone(), Job::of_run(id));
        let unread =
            Visit { agent: agent.id.clone(), run: None, changes: agent.changes.clone(), complaints: Vec::new() };
        self.in_background(
            async move {
                let collected = job.run_within(CAPTURE_PATIENCE, move |job| Ok(hand_back::collect(&agent, job))).await;
                collected.unwrap_or_else(|error| Visit { complaints: vec![format!("{error:#}")], ..unread })
            },
            |this, Visit { agent, run, changes, complaints }| {
                tracing::info!(%agent, run = run.as_ref().map(|run| run.id.as_str()), "handed back");
                complaints.into_iter().for_each(|complaint| this.warn(complaint));
                this.feed(Input::HandedBack { agent, run: run.map(Box::new), changes });
            },
        );
    }

    pub fn await_pane(
        &mut self,
        client: ClientId,
        request::AwaitPane { agent, runtime, trust }: request::AwaitPane,
    ) -> Result<()> {
        let agent = self.state.find(&agent, Actor::User)?;
        self.state.check_available(client, &agent.id)?;
        store::check_memory(agent)?;
        self.step(Input::AwaitPane { client, agent: agent.id.clone(), launch: Box::new(PaneLaunch { runtime, trust }) })
    }

    pub fn take_over(&mut self, ticket: Ticket, call: request::TakeOver) -> Result<()> {
        let mut record = self.state.find(&call.agent, Actor::User)?.clone();
        let id = record.id.clone();
        if !record.is_active() {
            store::check_memory(&record)?;
        }
        let pane = self.state.pane_launch(&id).cloned();
        let PaneLaunch { runtime, trust } = pane.clone().unwrap_or_default();
        refresh_for_resume(&mut record, &runtime, trust, &Config::read(&self.home)?);
        self.step(Input::TakeOver { client: ticket.client, agent: id.clone() })?;
        self.once_stored(move |this| {
            if this.unsaved.contains(&id) {
                let name = record.name;
                let error = anyhow!(
                    "{name} was not opened, since its record cannot be saved. Free some space, then try again."
                );
                return this.refuse(ticket, error);
            }
            tracing::info!(agent = %id, "taken over");
            let handover = Handover { folder: record.folder.clone(), record, env: pane.map(|pane| pane.runtime.env) };
            this.reply::<request::TakeOver>(ticket, Ok(handover));
        });
        Ok(())
    }

    /// The request has waited in line until the hand-back was over.
    pub fn hand_back(&mut self, _: ClientId, call: request::HandBack) -> Result<Text> {
        let agent = self.state.find(&call.agent, Actor::User)?;
        let changes = agent.changes.as_ref().filter(|_| agent.has_waiting_changes());
        let changes = changes.map(|changes| format!(" Its changes: {}.", workspace::brief(changes)));
        Ok(Text { text: format!("{} is handed back.{}", agent.name, changes.unwrap_or_default()) })
    }
}
