//! A group decides which of its members start, which go on after a crash, and when no more do. Its command offers
//! them, and is told each one's turn. Every step may be repeated, by that command or by a second one at the same time.

mod brake;

use super::{ClientId, Effect, Offer, Parent, Ticket};
use crate::model::{Agent, AgentId, Cause, GroupEnd, GroupRules, Slots, Turn};
use anyhow::{Context, Result};
use brake::Brake;

/// A member goes on only once after a crash, since it may be what causes it.
const MAX_STARTS: u32 = 2;

pub(super) struct Group {
    /// Is told why the group has ended.
    ticket: Ticket,
    rules: GroupRules,
    /// Only those without an outcome, in the order of their offers.
    members: Vec<Member>,
    brake: Brake,
    end: Option<GroupEnd>,
}

struct Member {
    offer: Offer,
    /// Absent while its command is starting it.
    ticket: Option<Ticket>,
    /// Set once it is under way.
    kind: Option<StartKind>,
}

#[derive(Clone, Copy, PartialEq)]
enum StartKind {
    Ordinary,
    /// It had failed before, so failing again says nothing about the others.
    Retry,
    /// It runs alone, to see whether the others' fault has passed.
    Trial,
}

/// Its run ended with a process that it shared with the other members.
fn was_in_a_crash(agent: &Agent) -> bool {
    matches!(agent.run().cause(), Some(Cause::SupervisorDied | Cause::ChildDied { shared: true, .. }))
}

/// Its run was broken off from outside, and did not fail by itself.
fn was_cut_off(agent: &Agent) -> bool {
    was_in_a_crash(agent) || matches!(agent.run().cause(), Some(Cause::StoppedByUser | Cause::SupervisorTerminated))
}

impl Group {
    fn end(&mut self, end: GroupEnd, effects: &mut Vec<Effect>) {
        if self.end.is_none() {
            effects.push(Effect::GroupEnded(self.ticket, end));
        }
        if self.end.is_none() || end == GroupEnd::Stopped {
            self.end = Some(end);
        }
    }

    /// For a member that is not at work. `None` while it has to wait.
    fn turn(&mut self, at: usize, agent: Option<&Agent>, spent: f64, effects: &mut Vec<Effect>) -> Option<Turn> {
        let Member { offer, kind, .. } = &self.members[at];
        let is_new = kind.is_none() && offer.starts == 0;
        if let Some(agent) = agent {
            let needs_a_run = match is_new {
                true => was_cut_off(agent) || self.rules.retry_failed && agent.run().has_failed(),
                false => was_in_a_crash(agent) && offer.starts < MAX_STARTS,
            };
            if !needs_a_run {
                return Some(if is_new { Turn::Stored } else { self.count_outcome(agent, *kind) });
            } else if !offer.can_resume || agent.taken_over_at.is_some() {
                return Some(Turn::CannotResume);
            }
        } else if !is_new {
            return Some(Turn::Dropped);
        }
        // Sums of cents are not exact.
        if is_new && self.rules.budget.is_some_and(|budget| spent + 1e-9 >= budget) {
            self.end(GroupEnd::BudgetUsed, effects);
        } else if is_new && self.brake.has_given_up() {
            self.end(GroupEnd::KeepsFailing, effects);
        }
        if self.end.is_some() {
            return Some(Turn::Dropped);
        }
        let kind = match agent {
            _ if !is_new => StartKind::Ordinary,
            Some(agent) if !was_cut_off(agent) => StartKind::Retry,
            _ if !self.brake.is_cautious() => StartKind::Ordinary,
            _ if self.members.iter().any(|other| other.kind.is_some()) => return None,
            _ => StartKind::Trial,
        };
        self.members[at].kind.get_or_insert(kind);
        Some(if agent.is_some() { Turn::Resume } else { Turn::Start })
    }

    fn count_outcome(&mut self, agent: &Agent, kind: Option<StartKind>) -> Turn {
        let run = agent.run();
        if self.end == Some(GroupEnd::Stopped) && run.cause().is_some_and(Cause::is_requested) {
            return Turn::Dropped;
        } else if !run.has_failed() {
            self.brake.succeeded();
        } else if kind != Some(StartKind::Retry) {
            // The cause's details differ from one request to the next.
            self.brake.failed(run.cause().map_or_else(|| "check".into(), Cause::code), kind == Some(StartKind::Trial));
        }
        Turn::Ended
    }
}

impl Parent {
    pub(super) fn open_group(&mut self, ticket: Ticket, rules: GroupRules) -> Result<()> {
        self.check_accepts_work(ticket.client)?;
        let group = Group { ticket, rules, members: Vec::new(), brake: Brake::default(), end: None };
        self.groups.insert(ticket.client, group);
        self.tell_cost();
        Ok(())
    }

    pub(super) fn offer(&mut self, ticket: Ticket, offer: Offer) -> Result<()> {
        let group = self.groups.get_mut(&ticket.client).context("This command has opened no group.")?;
        let (id, is_stopped) = (offer.agent.clone(), group.end == Some(GroupEnd::Stopped));
        match group.members.iter_mut().find(|member| member.offer.agent == id) {
            Some(member) => (member.offer, member.ticket) = (offer, Some(ticket)),
            None => group.members.push(Member { offer, ticket: Some(ticket), kind: None }),
        }
        // The member was being started as the stop came.
        if is_stopped && self.agents.get(&id).is_some_and(Agent::is_active) {
            self.stop(&id, Cause::StoppedByUser);
        }
        Ok(())
    }

    pub(super) fn end_group(&mut self, client: ClientId, end: GroupEnd) {
        let Some(group) = self.groups.get_mut(&client) else { return };
        group.end(end, &mut self.effects);
        let members: Vec<_> = group.members.iter().map(|member| member.offer.agent.clone()).collect();
        for id in members {
            if end == GroupEnd::Stopped && self.agents.get(&id).is_some_and(Agent::is_active) {
                self.stop(&id, Cause::StoppedByUser);
            }
        }
    }

    /// For when every run is stopped anyway.
    pub(super) fn stop_groups(&mut self) {
        self.groups.values_mut().for_each(|group| group.end(GroupEnd::Stopped, &mut self.effects));
    }

    pub(super) fn advance_groups(&mut self) {
        let mut groups = std::mem::take(&mut self.groups);
        for group in groups.values_mut() {
            let spent = if group.rules.budget.is_some() { self.cost() } else { 0.0 };
            // An outcome may let an earlier member go.
            while (0..group.members.len()).any(|at| self.give_turn(group, at, spent).is_some()) {}
        }
        self.groups = groups;
    }

    fn give_turn(&mut self, group: &mut Group, at: usize, spent: f64) -> Option<()> {
        let member = &mut group.members[at];
        let (ticket, agent) = (member.ticket?, self.agents.get(&member.offer.agent));
        if agent.is_some_and(Agent::is_active) {
            member.kind.get_or_insert(StartKind::Ordinary);
            return None;
        } else if self.is_landing(&member.offer.agent) {
            return None;
        }
        let id = member.offer.agent.clone();
        let turn = group.turn(at, agent, spent, &mut self.effects)?;
        match turn {
            Turn::Start | Turn::Resume => group.members[at].ticket = None,
            _ => drop(group.members.remove(at)),
        }
        self.effects.push(Effect::Turn { ticket, agent: id, turn });
        Some(())
    }

    pub(super) fn tell_cost(&mut self) {
        for &client in self.groups.keys() {
            self.effects.push(Effect::Cost { client, dollars: self.cost() });
        }
    }

    pub(super) fn is_member(&self, id: &AgentId) -> bool {
        self.groups.values().flat_map(|group| &group.members).any(|member| member.offer.agent == *id)
    }

    /// Whether more runs are likely to follow, for which the shared worker should stay.
    pub(super) fn expects_members(&self) -> bool {
        self.groups.values().any(|group| group.end != Some(GroupEnd::Stopped))
    }

    /// A group's own limit takes the place of the configured one.
    pub fn slots(&self, configured: Slots) -> Slots {
        let jobs = self.groups.values().map(|group| group.rules.jobs).max();
        Slots { agents: jobs.unwrap_or(configured.agents), ..configured }
    }
}
