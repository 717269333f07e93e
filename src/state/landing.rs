//! A landing occupies its agents on behalf of one request. A message to one of them waits in the queue meanwhile.

use super::occupation::Occupation;
use super::{Effect, Parent, Ticket};
use crate::model::{Activity, Actor, AgentId, ChangesBrief, ChangesState, LandAction};
use anyhow::{Result, ensure};

pub(super) struct Landing {
    ticket: Ticket,
    pub activity: Option<Activity>,
}

impl Parent {
    pub fn is_landing(&self, id: &str) -> bool {
        matches!(self.occupied.0.get(id), Some(Occupation::Landing(_)))
    }

    pub(super) fn begin_landing(
        &mut self,
        ticket: Ticket,
        ids: &[AgentId],
        action: LandAction,
        by: Actor,
    ) -> Result<()> {
        for id in ids {
            self.check_available(ticket.client, id)?;
            let agent = self.agent(id);
            // The model is not told of a discard by the user, and must not overrule one.
            let is_discarded = agent.changes.is_some_and(|changes| changes.state == ChangesState::Discarded);
            ensure!(
                !(is_discarded && by == Actor::Model && action != LandAction::Discard),
                "The changes of {} were discarded. Only the user can bring them back.",
                agent.name
            );
        }
        for id in ids {
            self.occupy(id, Occupation::Landing(Landing { ticket, activity: None }));
        }
        Ok(())
    }

    pub(super) fn landing_progress(&mut self, id: AgentId, activity: Option<Activity>) {
        if let Some(Occupation::Landing(landing)) = self.occupied.0.get_mut(&id) {
            landing.activity = activity;
            self.changed.insert(id);
        }
    }

    pub(super) fn landed(&mut self, id: &str, changes: Option<ChangesBrief>) {
        if self.is_landing(id) {
            self.vacate(id);
            self.set_changes(id, changes);
        }
    }

    /// Their agents stay occupied until each landing has reported its end.
    pub(super) fn cancel_landings(&mut self, is_unwanted: impl Fn(&str, Ticket) -> bool) {
        for (id, one) in &self.occupied.0 {
            if let Occupation::Landing(Landing { ticket, .. }) = *one
                && is_unwanted(id, ticket)
                && !self.effects.contains(&Effect::CancelLanding(ticket))
            {
                self.effects.push(Effect::CancelLanding(ticket));
            }
        }
    }

    /// They have a file of their own, so the record is not saved.
    pub(super) fn set_changes(&mut self, id: &str, changes: Option<ChangesBrief>) {
        if let Some(agent) = self.agents.get_mut(id) {
            agent.changes = changes;
            self.changed.insert(id.to_owned());
        }
    }
}
