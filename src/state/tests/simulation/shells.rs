//! The part of the shells and of the work that they set off: landings, take-overs, removals and signals.

use super::world::{Bug, Job, World};
use crate::model::*;
use crate::state::tests::scene::at;
use crate::state::*;
use anyhow::{Result, ensure};

const SHELL: ClientId = 1_000_000;

#[derive(Clone, Copy)]
pub enum Verb {
    Apply,
    OpenInPane,
    Open,
    Remove,
    Reconnect,
}

impl World {
    pub fn act_as_a_shell(&mut self) -> Result<()> {
        let Some(id) = self.pick(self.disk.keys().cloned().collect()) else { return Ok(()) };
        let verb = match self.roll(40) {
            kind @ 0..2 => {
                self.is_shutting_down = true;
                self.step(if kind == 0 { Input::Terminate } else { Input::Retire })?;
                if self.bug == Some(Bug::ForgetsShutdown) {
                    self.parent.life = life::Life::Serving;
                }
                return if kind == 0 && self.roll(3) == 0 { self.step(Input::Terminate) } else { Ok(()) };
            }
            2..4 if self.parent.knows(&id) => {
                let (before, changes) = (self.parent.agent(&id).changes.clone(), None);
                return self.step(Input::Refreshed { agent: id, before, changes });
            }
            2..6 => Verb::Reconnect,
            6..18 => Verb::Apply,
            18..22 => Verb::OpenInPane,
            22..32 => Verb::Open,
            _ => Verb::Remove,
        };
        self.line.join(SHELL, Need::Exclusive(vec![id.to_string()]), (verb, id));
        Ok(())
    }

    /// A landing with repairs keeps the result of a run back, or ends.
    pub fn act_as_repairs(&mut self) -> Result<()> {
        let active = self.parent.agents().filter(|agent| agent.is_active()).map(|agent| agent.run().id.clone());
        match self.pick(active.collect()) {
            Some(run) if self.roll(2) == 0 => self.step(Input::Withhold(vec![run])),
            _ => self.hand_out(),
        }
    }

    pub fn hand_out(&mut self) -> Result<()> {
        let runs: Vec<_> = self.parent.withheld.iter().cloned().collect();
        let mut offers = self.parent.agents().flat_map(|agent| self.parent.view(&agent.id).offers);
        ensure!(!offers.any(|offer| runs.contains(&offer.run)), "a repair is offered before its landing has ended");
        drop(offers);
        self.step(Input::HandOut(Handout { runs, landed: Vec::new(), report: None, wake: false }))
    }

    pub fn serve_line(&mut self) -> Result<()> {
        while let Some((verb, agent)) = self.line.next(&self.parent) {
            let is_removable = || !self.parent.agent(&agent).is_outstanding() && !self.unsaved.contains(&agent);
            if !self.parent.knows(&agent) || matches!(verb, Verb::Remove) && !is_removable() {
                continue;
            }
            let (client, id) = (SHELL, agent.clone());
            let ticket = Ticket { client, request: self.next_serial() };
            let (input, job) = match verb {
                Verb::Apply => {
                    let (action, by) = (LandAction::Apply, Actor::Terminal);
                    (Input::BeginLanding { ticket, agents: vec![agent], action, by }, Some(Job::Landing))
                }
                Verb::Reconnect => (Input::Reconnect { client, agent, repository: "moved".into(), place: None }, None),
                Verb::OpenInPane => (Input::AwaitPane { client, agent, launch: Default::default() }, None),
                // It cannot get the lock.
                Verb::Open if self.jobs.get(&id) == Some(&Job::Open) => continue,
                Verb::Open => (Input::TakeOver { client, agent }, Some(Job::Open)),
                Verb::Remove => (Input::Remove { client, agent }, Some(Job::Removal)),
            };
            self.sent.insert(super::kind_of(&input));
            match self.parent.step(input, at(self.now)) {
                Ok(effects) => self.perform(effects)?,
                Err(error) => {
                    ensure!(!error.to_string().contains("cleaned up"), "{id} is refused, and should have waited");
                    continue;
                }
            }
            match job {
                Some(Job::Open) if self.unsaved.contains(&id) => self.step(Input::ClosedByUser(id))?,
                Some(job) => self.begin(&id, job)?,
                None => {}
            }
        }
        Ok(())
    }

    pub fn begin(&mut self, id: &AgentId, job: Job) -> Result<()> {
        self.check_unused(id)?;
        self.jobs.insert(id.to_owned(), job);
        if self.bug == Some(Bug::Forgets(job)) {
            self.parent.vacate(id);
        }
        Ok(())
    }

    pub fn check_unused(&self, id: &AgentId) -> Result<()> {
        ensure!(!self.children.contains_key(id), "{id} has two processes");
        self.jobs.get(id).map_or(Ok(()), |job| anyhow::bail!("{id} is used during its {job:?}"))
    }

    pub fn advance_job(&mut self) -> Result<()> {
        let Some((agent, job)) = self.pick(self.jobs.clone().into_iter().collect()) else { return Ok(()) };
        let luck = self.roll(4);
        let input = match job {
            // Only the state ends one.
            Job::Prestart => return Ok(()),
            Job::Landing if luck == 0 => {
                return self.step(Input::LandingProgress { agent, activity: Some(Activity::Starting) });
            }
            Job::Landing => Input::Landed { agent: agent.clone(), changes: None },
            Job::Open => Input::ClosedByUser(agent.clone()),
            Job::HandBack => {
                let (id, end) = (format!("visit {}", self.next_serial()), Some(End::new(at(self.now).wall, None)));
                let run = (luck < 2).then(|| Box::new(Run { id: id.into(), end, ..Run::default() }));
                Input::HandedBack { agent: agent.clone(), run, changes: None }
            }
            Job::Removal => {
                if luck > 0 {
                    self.removed.extend(self.disk.remove(&agent));
                }
                Input::RemovalEnded { agent: agent.clone(), is_gone: luck > 0 }
            }
        };
        self.jobs.remove(&agent);
        self.step(input)
    }
}
