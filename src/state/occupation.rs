//! What occupies an agent. It is one thing at a time, since each needs the agent's session file or worktree to itself.

use super::process::Process;
use super::{ClientId, Effect, PaneLaunch, Parent, Prestart, Ticket};
use crate::model::{Activity, Actor, Agent, AgentId, Millis};
use anyhow::{Result, bail, ensure};
use std::collections::BTreeMap;

pub(super) enum Occupation {
    /// A child boots for a call that is still being written. The agent may not exist yet.
    Prestart(Prestart),
    /// From a run's launch until its processes have gone, which is after its outcome.
    Run(Process),
    Landing(LandingUnderWay),
    /// A pane is starting to take the agent over.
    AwaitingPane {
        launch: Box<PaneLaunch>,
        until: Millis,
    },
    /// The user has its conversation open in a Pi of their own.
    TakenOver,
    /// That Pi has gone, and the conversation and worktree are being read.
    HandBack,
    /// Its files are being deleted. The record waits here, where no request finds it, in case that fails.
    Removal(Box<Agent>),
}

pub(super) struct LandingUnderWay {
    pub ticket: Ticket,
    pub by: Actor,
    pub activity: Option<Activity>,
}

#[derive(Default)]
pub(super) struct Occupations(pub BTreeMap<AgentId, Occupation>);

impl Occupations {
    pub fn process(&self, id: &AgentId) -> Option<&Process> {
        if let Occupation::Run(process) = self.0.get(id)? { Some(process) } else { None }
    }

    pub fn process_mut(&mut self, id: &AgentId) -> Option<&mut Process> {
        if let Occupation::Run(process) = self.0.get_mut(id)? { Some(process) } else { None }
    }

    pub fn processes(&self) -> impl Iterator<Item = (&AgentId, &Process)> {
        self.0
            .iter()
            .filter_map(|(id, one)| if let Occupation::Run(process) = one { Some((id, process)) } else { None })
    }

    pub fn running(&self) -> impl Iterator<Item = &AgentId> {
        self.processes().map(|(id, _)| id)
    }

    /// A prestart and a wait for a pane are only preparations, and give way to anything else.
    pub fn is_free(&self, id: &AgentId) -> bool {
        matches!(self.0.get(id), None | Some(Occupation::Prestart(_) | Occupation::AwaitingPane { .. }))
    }
}

pub fn check_not_taken_over(agent: &Agent) -> Result<()> {
    ensure!(
        agent.taken_over_at.is_none(),
        "{} is taken over: the user has it open in another Pi. It is free again when that Pi quits.",
        agent.name
    );
    Ok(())
}

impl Parent {
    /// Whether the supervisor has to stay. A take-over needs none.
    pub fn is_busy(&self) -> bool {
        self.occupied.0.values().any(|one| !matches!(one, Occupation::TakenOver))
    }

    /// Whether this client may have the agent to itself: to land its changes, open it or remove it.
    pub fn check_available(&self, client: ClientId, id: &AgentId) -> Result<()> {
        self.check_accepts_work(client)?;
        let agent = self.agent(id);
        let name = &agent.name;
        ensure!(!agent.is_active(), "{name} is still working. Wait for its result, or stop it.");
        check_not_taken_over(agent)?;
        match self.occupied.0.get(id) {
            Some(Occupation::Landing(_)) => {
                bail!("The changes of {name} are being landed right now. Try again when that is done.")
            }
            _ => ensure!(self.occupied.is_free(id), "{name} is being cleaned up. Try again in a moment."),
        }
        Ok(())
    }

    /// The agent must be free.
    pub(super) fn occupy(&mut self, id: &AgentId, occupation: Occupation) {
        let takes_the_child = matches!(occupation, Occupation::Run(_));
        if matches!(self.occupied.0.insert(id.to_owned(), occupation), Some(Occupation::Prestart(_)))
            && !takes_the_child
        {
            self.effects.push(Effect::EndPrestart(id.to_owned()));
        }
    }

    pub(super) fn vacate(&mut self, id: &AgentId) -> Option<Occupation> {
        self.occupied.0.remove(id)
    }
}
