//! Results on their way to the parent: offered until acknowledged, and claimed by one request at a time.

use super::{ClientId, Effect, Parent, RunRef, Ticket};
use crate::model::{Actor, Agent, AgentId, Remark, Run, RunId};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;

/// Who has a result that is not acknowledged yet.
#[derive(PartialEq)]
pub(super) enum Holder {
    Client(ClientId),
    /// It is recorded already, and its Pi has only to say so.
    Session,
}

pub(super) struct Wait {
    pub ticket: Ticket,
    until: Until,
}

enum Until {
    /// `targets` empty means every agent, but for the runs that belong `elsewhere`.
    Results {
        targets: Vec<AgentId>,
        all: bool,
        elsewhere: Vec<RunId>,
    },
    Stopped {
        runs: Vec<RunRef>,
        hand_over: bool,
    },
    Settled(AgentId),
}

impl Wait {
    /// A wait that is still open has another agent that works, so its targets never become none, which means all.
    pub fn forget(&mut self, id: &AgentId) {
        match &mut self.until {
            Until::Results { targets, .. } => targets.retain(|target| target != id),
            Until::Stopped { runs, .. } => runs.retain(|(agent, _)| agent != id),
            Until::Settled(_) => {}
        }
    }
}

impl Parent {
    fn run_at(&self, (agent, index): &RunRef) -> &Run {
        &self.agent(agent).runs[*index]
    }

    /// The undelivered results that nobody has claimed, oldest first.
    fn unclaimed(&self, wanted: impl Fn(&Agent, &Run) -> bool) -> Vec<RunRef> {
        let runs = self.agents().flat_map(|agent| agent.runs.iter().enumerate().map(move |(at, run)| (agent, at, run)));
        let free = runs
            .filter(|(agent, _, run)| run.is_undelivered() && !self.claims.contains_key(&run.id) && wanted(agent, run));
        let mut found: Vec<_> = free.map(|(agent, at, _)| (agent.id.clone(), at)).collect();
        found.sort_by_key(|run| self.run_at(run).end.as_ref().map(|end| end.at));
        found
    }

    /// Replies with these results, and gives the client the claim on them.
    fn give(&mut self, ticket: Ticket, results: Vec<RunRef>, remarks: Vec<Remark>) {
        let undelivered = results.iter().map(|run| self.run_at(run)).filter(|run| run.is_undelivered());
        let claims: Vec<_> = undelivered.map(|run| (run.id.clone(), Holder::Client(ticket.client))).collect();
        self.claims.extend(claims);
        self.effects.push(Effect::Reply { ticket, results, remarks });
    }

    pub(super) fn claim(&mut self, ticket: Ticket, runs: &[RunId]) {
        let owns = self.clients.is_owner(ticket.client);
        let results = self.unclaimed(|_, run| owns && runs.contains(&run.id) && !self.withheld.contains(&run.id));
        self.give(ticket, results, Vec::new());
    }

    pub(super) fn release(&mut self, client: ClientId, runs: &[RunId]) {
        self.claims.retain(|run, holder| *holder != Holder::Client(client) || !runs.contains(run));
    }

    pub(super) fn acknowledge(&mut self, runs: &[RunId]) {
        self.claims.retain(|run, _| !runs.contains(run));
        for (agent, index) in self.unclaimed(|_, run| runs.contains(&run.id)) {
            if let Some(end) = &mut self.edit(&agent).runs[index].end {
                end.acknowledged = true;
            }
        }
    }

    pub(super) fn read(&mut self, ticket: Ticket, target: &str) -> Result<()> {
        self.check_control(ticket.client)?;
        let agent = self.find(target, Actor::Model)?;
        let latest = agent.runs.iter().rposition(|run| run.end.is_some()).map(|at| (agent.id.clone(), at));
        let (name, status) = (agent.name.clone(), agent.run().status());
        let remarks = match (agent.is_active(), &latest) {
            (false, _) => vec![],
            (true, Some(_)) => vec![Remark::EarlierRun { name, status }],
            (true, None) => vec![Remark::NoAnswerYet { name, status }],
        };
        self.give(ticket, latest.into_iter().collect(), remarks);
        Ok(())
    }

    pub(super) fn wait(&mut self, ticket: Ticket, targets: &[String], all: bool, elsewhere: Vec<RunId>) -> Result<()> {
        self.check_control(ticket.client)?;
        let targets =
            targets.iter().map(|target| Ok(self.find(target, Actor::Model)?.id.clone())).collect::<Result<_>>()?;
        self.waits.push(Wait { ticket, until: Until::Results { targets, all, elsewhere } });
        Ok(())
    }

    pub(super) fn join(&mut self, ticket: Ticket, agent: AgentId) -> Result<()> {
        ensure!(self.knows(&agent), "The agent has been removed.");
        self.changed.extend(self.agent(&agent).is_active().then(|| agent.clone()));
        self.waits.push(Wait { ticket, until: Until::Settled(agent) });
        Ok(())
    }

    /// The shells that wait for an agent which is `wanted`.
    pub fn joined(&self, wanted: impl Fn(&AgentId) -> bool) -> BTreeSet<ClientId> {
        let joins = self.waits.iter().filter(|wait| matches!(&wait.until, Until::Settled(id) if wanted(id)));
        joins.map(|wait| wait.ticket.client).collect()
    }

    pub fn waiting_shells(&self) -> BTreeSet<ClientId> {
        self.joined(|_| true).into_iter().chain(self.groups.keys().copied()).collect()
    }

    pub(super) fn await_stop(&mut self, ticket: Ticket, agents: Vec<AgentId>, hand_over: bool) {
        let runs = agents.into_iter().map(|id| (id.clone(), self.agent(&id).runs.len() - 1)).collect();
        self.waits.push(Wait { ticket, until: Until::Stopped { runs, hand_over } });
    }

    pub(super) fn cancel(&mut self, ticket: Ticket) {
        self.cancel_landings(|_, landing| landing == ticket);
        if let Some(at) = self.waits.iter().position(|wait| wait.ticket == ticket) {
            self.waits.remove(at);
            self.reply(ticket, Remark::WaitEndedEarly);
        }
    }

    pub(super) fn serve_waits(&mut self) {
        for wait in std::mem::take(&mut self.waits) {
            match (self.due(&wait.until), &wait.until) {
                (Some(_), Until::Settled(id)) => self.effects.push(Effect::Settled(wait.ticket, id.clone())),
                (Some((results, remarks)), _) => self.give(wait.ticket, results, remarks),
                (None, _) => self.waits.push(wait),
            }
        }
    }

    fn due(&self, until: &Until) -> Option<(Vec<RunRef>, Vec<Remark>)> {
        match until {
            Until::Settled(id) => (!self.agent(id).is_active() && !self.is_landing(id)).then(Default::default),
            Until::Stopped { runs, .. } if runs.iter().any(|run| self.run_at(run).end.is_none()) => None,
            // A wait that was made in the same turn may have taken the result first.
            Until::Stopped { runs, hand_over: true }
                if runs.iter().all(|run| !self.claims.contains_key(&self.run_at(run).id)) =>
            {
                Some((runs.clone(), Vec::new()))
            }
            Until::Stopped { runs, .. } if runs.is_empty() => Some((Vec::new(), vec![Remark::NothingRunning])),
            Until::Stopped { runs, .. } => {
                let stopped = |run: &RunRef| Remark::Stopped {
                    name: self.agent(&run.0).name.clone(),
                    outcome: self.run_at(run).status(),
                };
                Some((Vec::new(), runs.iter().map(stopped).collect()))
            }
            Until::Results { targets, all, elsewhere } => self.results_due(targets, *all, elsewhere),
        }
    }

    fn results_due(&self, targets: &[AgentId], all: bool, elsewhere: &[RunId]) -> Option<(Vec<RunRef>, Vec<Remark>)> {
        let wanted = |agent: &Agent, run: &Run| match targets.is_empty() {
            true => !agent.spec.is_private() && !elsewhere.contains(&run.id),
            false => targets.contains(&agent.id),
        };
        let covered = || self.agents().filter(|agent| wanted(agent, agent.run()));
        let is_working = covered().any(Agent::is_active);
        let is_question = |run: &RunRef| self.run_at(run).question().is_some();
        let mut results = self.unclaimed(|agent, run| wanted(agent, run) && !self.withheld.contains(&run.id));
        if is_working && (results.is_empty() || (all && !results.iter().any(is_question))) {
            return None;
        }
        results.truncate(if all { usize::MAX } else { 1 });
        // A reply may not hold them all, and an agent stands still until its question is read.
        results.sort_by_key(|run| !is_question(run));
        if !all && !results.is_empty() {
            return Some((results, Vec::new()));
        }
        let (mut running, mut asking, mut delivered) = (Vec::new(), Vec::new(), Vec::new());
        for agent in covered() {
            let name = agent.name.clone();
            if agent.is_active() {
                running.push(name);
            } else if results.iter().any(|(id, _)| *id == agent.id) {
                continue;
            } else if agent.run().question().is_some() {
                asking.push(name);
            } else if !targets.is_empty() {
                delivered.push(name);
            }
        }
        let mut remarks = Vec::new();
        if results.is_empty() {
            remarks.push(Remark::NothingToWaitFor);
        }
        if !running.is_empty() {
            remarks.push(Remark::StillRunning { names: running });
        }
        if !asking.is_empty() {
            remarks.push(Remark::AwaitAnswers { names: asking });
        }
        if !delivered.is_empty() {
            remarks.push(Remark::AlreadyDelivered { names: delivered });
        }
        Some((results, remarks))
    }
}
