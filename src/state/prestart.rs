//! A child that boots before its run is certain. It counts against the slots, but keeps no accepted run waiting.

use super::occupation::Occupation;
use super::{Effect, Parent, Prestart};
use crate::model::{AgentId, Slots};
use anyhow::{Result, ensure};

impl Parent {
    fn prestarts(&self) -> impl Iterator<Item = (&AgentId, &Prestart)> {
        let all = self.occupied.0.iter();
        all.filter_map(|(id, one)| if let Occupation::Prestart(prestart) = one { Some((id, prestart)) } else { None })
    }

    pub fn prestarted_for(&self, call: &str) -> Option<&AgentId> {
        self.prestarts().find(|(_, prestart)| prestart.call == call).map(|(id, _)| id)
    }

    /// Whether it has no run under way, and nothing else holds it.
    pub fn is_idle(&self, id: &AgentId) -> bool {
        self.occupied.is_free(id) && self.agents.get(id).is_none_or(|agent| !agent.is_active())
    }

    pub fn may_prestart(&self, id: &AgentId, is_fork: bool, slots: Slots) -> bool {
        let reserved = self.prestarts().filter(|(_, prestart)| prestart.is_fork == is_fork).count();
        let is_unoccupied = self.is_idle(id) && !self.occupied.0.contains_key(id);
        !self.is_shutting_down() && is_unoccupied && self.has_room(is_fork, reserved, slots)
    }

    pub(super) fn prestart(&mut self, id: &AgentId, prestart: Prestart, slots: Slots) -> Result<()> {
        ensure!(self.may_prestart(id, prestart.is_fork, slots), "No child can be started in advance now.");
        self.occupy(id, Occupation::Prestart(prestart));
        Ok(())
    }

    pub(super) fn end_prestarts(&mut self, is_unwanted: impl Fn(&Prestart) -> bool) {
        let unwanted =
            |_: &AgentId, one: &mut _| matches!(one, Occupation::Prestart(prestart) if is_unwanted(prestart));
        self.effects.extend(self.occupied.0.extract_if(.., unwanted).map(|(id, _)| Effect::EndPrestart(id)));
    }
}
