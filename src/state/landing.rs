//! A landing occupies its agents on behalf of one request. A message to one of them waits in the queue meanwhile.

use super::occupation::{LandingUnderWay, Occupation};
use super::{ClientId, Effect, Parent, Ticket};
use crate::model::{Activity, Actor, AgentId, ChangesState, LandAction, ParentKind, Place, Standing, UserLanding};
use anyhow::{Result, ensure};
use std::path::PathBuf;

impl Parent {
    pub fn is_landing(&self, id: &AgentId) -> bool {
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
            // The model must not overrule a discard by the user.
            let is_discarded = agent.changes.as_ref().is_some_and(|changes| changes.place == Place::Discarded);
            ensure!(
                !(is_discarded && by == Actor::Model && action != LandAction::Discard),
                "The changes of {} were discarded. Only the user can bring them back.",
                agent.name
            );
        }
        for id in ids {
            self.occupy(id, Occupation::Landing(LandingUnderWay { ticket, by, activity: None }));
        }
        Ok(())
    }

    pub(super) fn landing_progress(&mut self, id: AgentId, activity: Option<Activity>) {
        if let Some(Occupation::Landing(landing)) = self.occupied.0.get_mut(&id) {
            landing.activity = activity;
            self.changed.insert(id);
        }
    }

    pub(super) fn landed(&mut self, id: &AgentId, changes: Option<Standing>) {
        let Some(&Occupation::Landing(LandingUnderWay { by, .. })) = self.occupied.0.get(id) else { return };
        self.vacate(id);
        let agent = self.agent(id);
        let landed_before = agent.changes.as_ref().map_or(0, |before| before.moved_at);
        let has_model = ParentKind::of(&agent.parent) == ParentKind::Pi && !agent.spec.is_private();
        if let Some(now) = changes.clone().filter(|now| has_model && ![0, landed_before].contains(&now.moved_at)) {
            // Changes that have partly landed still wait, but the model must know of what is in the files.
            let state = if now.place == Place::PartlyLanded { ChangesState::Applied } else { now.state() };
            let deed = UserLanding { at: now.moved_at, state, target: now.target(), left_out: now.left_out };
            let landing = (by != Actor::Model).then_some(deed);
            if agent.user_landing != landing {
                self.edit(id).user_landing = landing;
            }
        }
        self.set_changes(id, changes);
    }

    pub(super) fn refreshed(&mut self, id: &AgentId, before: Option<Standing>, changes: Option<Standing>) {
        let is_as_before = self.agents.get(id).is_some_and(|agent| agent.changes == before && !agent.is_active());
        if is_as_before && self.occupied.is_free(id) && changes != before {
            self.set_changes(id, changes);
        }
    }

    pub(super) fn reconnect(
        &mut self,
        client: ClientId,
        id: &AgentId,
        repository: PathBuf,
        place: Option<PathBuf>,
    ) -> Result<()> {
        self.check_available(client, id)?;
        let spec = &mut self.edit(id).spec;
        if let Some(plan) = &mut spec.worktree {
            spec.cwd = repository.join(&plan.subfolder).components().collect();
            plan.repository = repository;
            plan.place = place;
        }
        Ok(())
    }

    /// Their agents stay occupied until each landing has reported its end.
    pub(super) fn cancel_landings(&mut self, is_unwanted: impl Fn(&AgentId, Ticket) -> bool) {
        for (id, one) in &self.occupied.0 {
            if let Occupation::Landing(LandingUnderWay { ticket, .. }) = *one
                && is_unwanted(id, ticket)
                && !self.effects.contains(&Effect::CancelLanding(ticket))
            {
                self.effects.push(Effect::CancelLanding(ticket));
            }
        }
    }

    /// The changes have a file of their own, so the record is not saved.
    pub(super) fn set_changes(&mut self, id: &AgentId, changes: Option<Standing>) {
        if let Some(agent) = self.agents.get_mut(id) {
            agent.changes = changes;
            self.changed.insert(id.to_owned());
        }
    }
}
