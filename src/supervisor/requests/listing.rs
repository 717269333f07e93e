//! Lists of agents, for the model and for the Control Tower.

use crate::home::config::Config;
use crate::model::Agent;
use crate::protocol::{OtherAgents, Text, request};
use crate::state::{ClientId, stored_view};
use crate::store::Stored;
use crate::store::orphans::mark_orphans;
use crate::supervisor::Supervisor;
use crate::wording::listing;
use anyhow::Result;
use std::cmp::Reverse;

impl Supervisor {
    fn other_parents(&self) -> Result<Stored> {
        let mut stored = Stored::of_all(&Config::read_or_salvage(&self.home).storage(&self.home))?;
        stored.agents.retain(|agent| agent.parent != self.parent);
        mark_orphans(&self.home, &mut stored.agents);
        Ok(stored)
    }

    pub fn others(&mut self, _: ClientId, _: request::Others) -> Result<OtherAgents> {
        let Stored { agents, warnings } = self.other_parents()?;
        Ok(OtherAgents { warnings, agents: agents.iter().map(stored_view).collect() })
    }

    pub fn list(&mut self, _: ClientId, request::List { prefix, everywhere }: request::List) -> Result<Text> {
        let prefix = prefix.as_deref().unwrap_or_default().trim().trim_start_matches('/');
        let others = if everywhere { self.other_parents()? } else { Stored::default() };
        let mut agents: Vec<&Agent> = self.state.agents().chain(&others.agents).collect();
        agents.retain(|agent| !agent.spec.is_private() && agent.name.starts_with(prefix));
        agents.sort_by_key(|agent| (agent.parent != self.parent, !agent.is_active(), Reverse(agent.run().queued_at)));
        let line = |agent: &&Agent| match agent.parent == self.parent {
            true => listing::own_line(agent, &self.state.view(&agent.id).activity),
            false => listing::foreign_line(agent),
        };
        let lines = agents.iter().map(line).collect();
        let warnings: Vec<_> = self.warnings.iter().chain(&others.warnings).cloned().collect();
        Ok(Text { text: listing::describe(lines, warnings) })
    }
}
