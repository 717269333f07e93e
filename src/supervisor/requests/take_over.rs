//! The user opens an agent in a Pi of their own, which `offshoot open` runs. The record says since when, and the
//! agent's `Seat` whether that Pi is still there.

use super::accept::refresh_for_resume;
use super::hand_back::{self, Visit};
use crate::home::config::Config;
use crate::model::{Actor, Agent, AgentId, Trust};
use crate::protocol::request::{self, Request};
use crate::protocol::{Handover, Runtime, Text};
use crate::state::{ClientId, Input, Ticket};
use crate::store::{self, seat::Seat};
use crate::supervisor::Supervisor;
use crate::supervisor::landing::Finished;
use crate::wording::workspace;
use anyhow::{Result, bail};
use std::collections::{HashMap, HashSet};
use std::time::Duration;
use tokio::sync::oneshot;

/// How long a pane may take to start.
const LOAN_TIME: Duration = Duration::from_secs(20);

/// A pane inherits nothing, and keys go on no disk and into no command. So they wait here for it.
struct Loan {
    runtime: Runtime,
    trust: Option<Trust>,
    /// Keeps the supervisor, until it is dropped or the time is up.
    stay: oneshot::Sender<()>,
}

#[derive(Default)]
pub struct TakeOvers {
    loans: HashMap<AgentId, Loan>,
    /// Agents whose Pi has gone, and whose conversation and worktree are being read.
    returning: HashSet<AgentId>,
    postponed: Vec<(Ticket, Request)>,
}

impl TakeOvers {
    pub fn cancel_loans(&mut self) {
        self.loans.clear();
    }
}

impl Supervisor {
    /// Takes back every agent whose Pi has gone, also if that was killed and could not say so.
    pub fn take_back_vacated(&mut self) {
        let is_vacated = |agent: &&Agent| agent.taken_over_at.is_some() && !Seat::is_taken(agent);
        for agent in self.state.agents().filter(is_vacated) {
            if self.take_overs.returning.insert(agent.id.clone()) {
                let agent = agent.clone();
                self.git_work.spawn_blocking(move || Finished::Visit(Box::new(hand_back::collect(&agent))));
            }
        }
    }

    /// Keeps a request that would find an agent half taken back, until that is done.
    pub fn unless_postponed(&mut self, ticket: Ticket, request: Request) -> Option<Request> {
        use Request::{HandBack, Land, Lend, Remove, Send, TakeOver};
        if matches!(request, Send(_) | Land(_) | Lend(_) | TakeOver(_) | HandBack(_) | Remove(_)) {
            self.take_back_vacated();
            if !self.take_overs.returning.is_empty() {
                self.take_overs.postponed.push((ticket, request));
                return None;
            }
        }
        Some(request)
    }

    pub fn finish_visit(&mut self, Visit { agent, run, changes, complaints }: Visit) {
        tracing::info!(agent, run = run.as_ref().map(|run| &run.id), "handed back");
        self.take_overs.returning.remove(&agent);
        complaints.into_iter().for_each(|complaint| self.warn(complaint));
        self.feed(Input::HandedBack { agent, run: run.map(Box::new), changes });
        for (ticket, request) in std::mem::take(&mut self.take_overs.postponed) {
            if self.leaving {
                // Its client is cut off, and asks the next supervisor.
                break;
            }
            self.dispatch(ticket, request);
        }
    }

    pub fn lend(&mut self, client: ClientId, call: request::Lend) -> Result<()> {
        let request::Lend { agent, runtime, trust } = call;
        let id = self.state.find(&agent, Actor::User)?.id.clone();
        self.state.check_at_disposal(client, &id)?;
        store::check_memory(self.state.agent(&id))?;
        let (stay, taken) = oneshot::channel();
        self.tasks.spawn(async { tokio::time::timeout(LOAN_TIME, taken).await.ok().and(None) });
        self.take_overs.loans.insert(id, Loan { runtime, trust, stay });
        Ok(())
    }

    pub fn take_over(&mut self, _: ClientId, call: request::TakeOver) -> Result<Option<Handover>> {
        let mut record = self.state.find(&call.agent, Actor::User)?.clone();
        let id = record.id.clone();
        self.state.check_settled(&id)?;
        store::check_memory(&record)?;
        let config = Config::read(&self.home)?;
        if !self.state.is_unused(&id) {
            return Ok(None);
        }
        let loan = self.take_overs.loans.remove(&id).filter(|loan| !loan.stay.is_closed());
        let (runtime, trust) = loan.map(|loan| (loan.runtime, loan.trust)).unzip();
        refresh_for_resume(&mut record, &runtime.clone().unwrap_or_default(), trust.flatten(), &config);
        self.abandon_early(|early| early.id == id);
        self.step(Input::TakenOver(id.clone()))?;
        if self.unsaved.contains(&id) {
            bail!("{} was not opened, since its record cannot be saved. Free some space, then try again.", record.name);
        }
        tracing::info!(agent = id, "taken over");
        Ok(Some(Handover { folder: record.folder.clone(), record, env: runtime.map(|runtime| runtime.env) }))
    }

    /// By now the agent has been taken back.
    pub fn hand_back(&mut self, _: ClientId, call: request::HandBack) -> Result<Text> {
        let agent = self.state.find(&call.agent, Actor::User)?;
        let changes = agent.changes.filter(|_| agent.has_waiting_changes());
        let changes = changes.map(|changes| format!(" Its changes: {}.", workspace::brief(&changes)));
        Ok(Text { text: format!("{} is handed back.{}", agent.name, changes.unwrap_or_default()) })
    }
}
