//! Requests about an agent's changes. Their git work runs beside the supervisor's task, which then replies.

use super::Supervisor;
use crate::model::{Actor, Agent, LandAction, Landing};
use crate::protocol::{LandOutcome, Landed, Text, request};
use crate::state::{Input, Ticket};
use crate::wording::text::{self, CAP, Size};
use crate::wording::{envelope, landing};
use crate::workspace::{self, DiffStyle, Place};
use anyhow::{Context, Result, ensure};

const WRITING_TOOLS: [&str; 4] = ["edit", "write", "bash", "powershell"];
/// As much of a diff as the Control Tower shows.
const SCREEN_CAP: Size = Size { bytes: 2 << 20, lines: 50_000 };

fn place_of(agent: &Agent) -> Result<Place> {
    Place::of(agent).with_context(|| landing::no_worktree(agent))
}

impl Supervisor {
    pub fn diff(&mut self, ticket: Ticket, request::Diff { target, by }: request::Diff) -> Result<()> {
        let agent = self.state.find(&target, by)?.clone();
        let place = place_of(&agent)?;
        self.in_thread(
            move || read_diff(&agent, &place, by),
            move |this, diff| this.reply::<request::Diff>(ticket, diff),
        );
        Ok(())
    }

    pub fn land(&mut self, ticket: Ticket, call: Box<request::Land>) -> Result<()> {
        let agent = self.state.find(&call.target, call.by)?;
        let (id, place, before) = (agent.id.clone(), place_of(agent)?, agent.changes);
        if self.state.accepted(&call.run).is_some() {
            let text = format!("{} has been resumed to settle its conflicts.", agent.name);
            self.reply::<request::Land>(ticket, Ok(Landed { text, outcome: LandOutcome::Done }));
            return Ok(());
        }
        let writes = matches!(call.action, LandAction::Apply | LandAction::Undo);
        ensure!(
            call.by != Actor::Model || !writes || call.tools.iter().any(|tool| WRITING_TOOLS.contains(&tool.as_str())),
            "You have no tool that writes, so you cannot apply changes either. Leave that to the user."
        );
        self.step(Input::BeginLanding { ticket, agents: vec![id.clone()], action: call.action, by: call.by })?;
        tracing::info!(agent = id, action = ?call.action, force = call.force, by = ?call.by, "landing");
        let (action, force, trash) = (call.action, call.force, place.clone());
        let work = move || {
            let landing = match action {
                LandAction::Apply => workspace::apply(&place, force),
                LandAction::Undo => workspace::undo(&place),
                LandAction::Resolve => workspace::resolve(&place),
                LandAction::Discard => workspace::discard(&place, force),
            };
            (landing, place.brief().unwrap_or(before))
        };
        self.in_thread(work, move |this, (landing, changes)| {
            let reply = landing.and_then(|landing| this.conclude_landing(ticket, &id, *call, &landing));
            tracing::info!(agent = id, outcome = ?reply.as_ref().ok().map(|landed| landed.outcome), "landed");
            let empty_trash = move || workspace::empty_trash(&trash).err().map(|error| format!("{error:#}"));
            this.in_thread(empty_trash, Self::warn_if_any);
            this.feed(Input::Landed { agent: id, changes });
            this.reply::<request::Land>(ticket, reply);
        });
        Ok(())
    }

    /// A landing writes everything or nothing, so one that has begun runs to its end.
    pub fn cancel_landing(&mut self, ticket: Ticket) {
        tracing::info!(client = ticket.client, id = ticket.request, "landing is no longer wanted");
    }

    fn conclude_landing(&mut self, ticket: Ticket, id: &str, call: request::Land, landing: &Landing) -> Result<Landed> {
        let request::Land { run, by, anchor, runtime, trust, .. } = call;
        let mut text = landing::describe(landing, self.state.agent(id), by.into());
        let outcome = match landing {
            Landing::Resolving(obstacle) => {
                let (target, message) = (id.to_owned(), landing::task(obstacle));
                let send =
                    request::Send { run, target, message, by, anchor, runtime, trust, model: None, cost_usd: None };
                text = format!("{text}\n{}", self.send_message(ticket.client, send)?.text);
                LandOutcome::Done
            }
            Landing::Applied { .. } | Landing::Undone { .. } | Landing::Discarded { .. } => LandOutcome::Done,
            Landing::NoChanges | Landing::NoConflict | Landing::AlreadyApplied => LandOutcome::Done,
            Landing::Doubtful(_) | Landing::Stranded(_) => LandOutcome::NeedsForce,
            Landing::Blocked(_) | Landing::UndoBlocked(_) | Landing::NothingToUndo => LandOutcome::Refused,
        };
        Ok(Landed { text: envelope::inert(&text), outcome })
    }
}

fn read_diff(agent: &Agent, place: &Place, by: Actor) -> Result<Text> {
    let cap = if by == Actor::Model { Size { bytes: CAP.bytes - 200, lines: CAP.lines - 1 } } else { SCREEN_CAP };
    let mut patch = Vec::new();
    // Twice the cap: CRLF line ends shrink on the way.
    let limit = 2 * cap.bytes + 1;
    let changes = workspace::diff(place, DiffStyle::Text, limit as u64, &mut patch)?;
    let Some(changes) = changes.filter(|_| !patch.is_empty()) else {
        return Ok(Text { text: landing::describe(&Landing::NoChanges, agent, by.into()) });
    };
    let all = String::from_utf8_lossy(&patch).lines().map(text::plain_line).collect::<Vec<_>>().join("\n");
    let all = if by == Actor::Model { envelope::inert(&all) } else { all };
    let text = match text::head(&all, cap) {
        kept if kept.len() < all.len() => {
            let size = crate::wording::workspace::size(changes.size());
            format!("{kept}\n[Cut. `offshoot diff {}` prints all of it: {size}.]", agent.short_id())
        }
        _ => all,
    };
    Ok(Text { text })
}
