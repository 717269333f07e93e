//! The list of agents that the model asks for.

use crate::home::{Home, config::Config};
use crate::model::Agent;
use crate::protocol::{Text, request};
use crate::state::Ticket;
use crate::store::Stored;
use crate::store::orphans::mark_orphans;
use crate::supervisor::Supervisor;
use crate::wording::listing;
use crate::workspace::outlook::Depth;
use anyhow::Result;
use std::cmp::Reverse;

/// Reads every record, which is slow.
fn of_other_parents(home: &Home, own: &str) -> Result<Stored> {
    let mut stored = Stored::of_all(&Config::read_or_salvage(home).storage(home))?;
    stored.agents.retain(|agent| agent.parent != own);
    mark_orphans(home, &mut stored.agents);
    Ok(stored)
}

impl Supervisor {
    pub fn list(&mut self, ticket: Ticket, request::List { prefix, everywhere }: request::List) {
        let reply = move |this: &mut Self, others: Result<Stored>| {
            this.reply_at_once::<request::List>(ticket, others.map(|others| this.describe_list(prefix, others)));
        };
        let (home, own) = (self.home.clone(), self.parent.clone());
        // If git cannot be asked, the list has what is stored.
        self.refresh_standings(Depth::Conflicts, move |this, _| match everywhere {
            true => this.in_thread(move || of_other_parents(&home, &own), reply),
            false => reply(this, Ok(Stored::default())),
        });
    }

    fn describe_list(&self, prefix: Option<String>, others: Stored) -> Text {
        let prefix = prefix.as_deref().unwrap_or_default().trim().trim_start_matches('/');
        let mut agents: Vec<&Agent> = self.state.agents().chain(&others.agents).collect();
        agents.retain(|agent| !agent.spec.is_private() && agent.name.starts_with(prefix));
        agents.sort_by_key(|agent| (agent.parent != self.parent, !agent.is_active(), Reverse(agent.run().queued_at)));
        let line = |agent: &&Agent| match agent.parent == self.parent {
            true => listing::own_line(agent, &self.state.view(&agent.id).activity),
            false => listing::foreign_line(agent),
        };
        let lines = agents.iter().map(line).collect();
        let warnings: Vec<_> = self.warnings.iter().chain(&others.warnings).cloned().collect();
        Text { text: listing::describe(lines, warnings) }
    }
}
