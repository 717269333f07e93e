//! Lists of agents, for the model and for the Control Tower.

use super::Supervisor;
use crate::home::config::Config;
use crate::model::Agent;
use crate::protocol::{AgentView, Reply};
use crate::state::stored_view;
use crate::store::Stored;
use crate::store::orphans::mark_orphans;
use crate::wording::text::{self, CAP, Size};
use anyhow::Result;
use std::cmp::Reverse;

impl Supervisor {
    fn other_parents(&self) -> Result<Stored> {
        let mut stored = Stored::of_all(&Config::read(&self.home)?.storage(&self.home))?;
        stored.agents.retain(|agent| agent.parent != self.parent);
        mark_orphans(&self.home, &mut stored.agents);
        Ok(stored)
    }

    pub(super) fn others(&self) -> Result<Reply> {
        let Stored { agents, warnings } = self.other_parents()?;
        Ok(Reply { text: warnings.join("\n"), results: Vec::new(), agents: agents.iter().map(stored_view).collect() })
    }

    pub(super) fn list(&self, prefix: Option<&str>, everywhere: bool) -> Result<Reply> {
        let prefix = prefix.unwrap_or_default().trim().trim_start_matches('/');
        let others = if everywhere { self.other_parents()? } else { Stored::default() };
        let mut agents: Vec<&Agent> = self.state.agents().chain(&others.agents).collect();
        agents.retain(|agent| !agent.spec.is_private() && agent.name.starts_with(prefix));
        agents.sort_by_key(|agent| (agent.parent != self.parent, !agent.is_active(), Reverse(agent.run().queued_at)));
        let line = |agent: &&Agent| match agent.parent == self.parent {
            true => own_line(&self.state.view(&agent.id)),
            false => {
                format!("{}: {}, in the session {} (read-only)", agent.name, agent.run().status().word(), agent.parent)
            }
        };
        let mut lines: Vec<_> = agents.iter().map(line).collect();
        lines.extend(lines.is_empty().then(|| "No agents.".to_owned()));
        lines.extend(self.warnings.iter().chain(&others.warnings).cloned());
        let all = text::plain(&lines.join("\n"));
        let kept = text::head(&all, Size { bytes: CAP.bytes - 100, lines: CAP.lines - 1 });
        let notice = format!("\n[Cut: there are {} agents. Narrow the list with path_prefix.]", agents.len());
        Ok(format!("{kept}{}", if kept.len() < all.len() { &notice } else { "" }).into())
    }
}

fn own_line(view: &AgentView) -> String {
    let detail = text::one_line(view.cause.as_ref().unwrap_or(&view.activity), 120);
    let detail = if detail.is_empty() { detail } else { format!(" ({detail})") };
    let task = text::one_line(&view.task, 80);
    format!(
        "{} (id {}): {}{detail}, ${:.2}. Task: {task}",
        view.name,
        view.short_id,
        view.status.word(),
        view.usage.cost.total
    )
}
