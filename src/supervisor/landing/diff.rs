//! An agent's changes as text, for the model.

use crate::model::{Actor, Agent, LandAction, Landing};
use crate::os::job::Job;
use crate::protocol::{Text, request};
use crate::state::Ticket;
use crate::supervisor::Supervisor;
use crate::wording::text::{self, CAP, Size};
use crate::wording::{Reader, envelope, landing};
use crate::workspace::capture::diff::{DiffStyle, Present};
use anyhow::Result;

impl Supervisor {
    pub fn diff(&mut self, ticket: Ticket, request::Diff { target }: request::Diff) -> Result<()> {
        let agents = self.agents_meant(&target, Actor::Model, LandAction::Discard)?;
        self.as_job(
            ticket,
            move |job| read_diff(&agents, job),
            move |this, diff| this.reply::<request::Diff>(ticket, diff),
        );
        Ok(())
    }
}

fn read_diff(agents: &[Agent], job: &Job) -> Result<Text> {
    let cap = Size { bytes: CAP.bytes - 200, lines: CAP.lines - 1 };
    let mut all = String::new();
    for agent in agents {
        let (mut patch, present) = (Vec::new(), Present::of(agent, job)?);
        // Twice the cap: CRLF line ends shrink on the way.
        present
            .iter()
            .try_for_each(|present| present.write_patch(DiffStyle::Text, 2 * cap.bytes as u64 + 1, &mut patch))?;
        let patch = String::from_utf8_lossy(&patch).lines().map(text::plain_line).collect::<Vec<_>>().join("\n");
        if agents.len() > 1 {
            all += &format!("{}==> {} <==\n", if all.is_empty() { "" } else { "\n" }, agent.name);
        }
        let Some(Present { set, .. }) = present.as_ref().filter(|_| !patch.is_empty()) else {
            let nothing = present.map_or(Landing::NoChanges, |present| Landing::Held(present.set.nothing_lands()));
            all += &landing::describe(&nothing, agent, Reader::Model);
            continue;
        };
        all += &envelope::inert(&patch);
        if let kept = text::head(&all, cap)
            && kept.len() < all.len()
        {
            let (id, size) = (agent.short_id(), crate::wording::workspace::size(set.size()));
            return Ok(Text { text: format!("{kept}\n[Cut. `offshoot diff {id}` prints all of it: {size}.]") });
        }
    }
    Ok(Text { text: all })
}
