//! Requests about an agent's changes. Their git work runs beside the supervisor's task, which then replies.

use super::Supervisor;
use crate::model::{Actor, Agent, AgentId, ChangesBrief, LandAction, Landing};
use crate::protocol::{LandOutcome, Landed, Text, request};
use crate::state::{Input, Ticket};
use crate::wording::text::{self, CAP, Size};
use crate::wording::{envelope, landing};
use crate::workspace::{self, DiffStyle, Place};
use anyhow::{Context, Result, ensure};

const WRITING_TOOLS: [&str; 4] = ["edit", "write", "bash", "powershell"];
/// As much of a diff as the Control Tower shows.
const SCREEN_CAP: Size = Size { bytes: 2 << 20, lines: 50_000 };

pub enum Finished {
    Diff(Ticket, Result<Text>),
    Visit(Box<super::requests::hand_back::Visit>),
    Remove(Ticket, Result<()>, Box<Agent>),
    Land {
        ticket: Ticket,
        agent: AgentId,
        call: Box<request::Land>,
        landing: Result<Landing>,
        changes: Option<ChangesBrief>,
    },
}

fn place_of(agent: &Agent) -> Result<Place> {
    Place::of(agent).with_context(|| landing::no_worktree(agent))
}

impl Supervisor {
    pub fn diff(&mut self, ticket: Ticket, request::Diff { target, by }: request::Diff) -> Result<()> {
        let agent = self.state.find(&target, by)?.clone();
        let place = place_of(&agent)?;
        self.git_work.spawn_blocking(move || Finished::Diff(ticket, read_diff(&agent, &place, by)));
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
        self.state.begin_landing(ticket.client, &id, call.action, call.by)?;
        self.abandon_early(|early| early.id == id);
        tracing::info!(agent = id, action = ?call.action, force = call.force, by = ?call.by, "landing");
        self.git_work.spawn_blocking(move || {
            let landing = match call.action {
                LandAction::Apply => workspace::apply(&place, call.force),
                LandAction::Undo => workspace::undo(&place),
                LandAction::Resolve => workspace::resolve(&place),
                LandAction::Discard => workspace::discard(&place, call.force),
            };
            Finished::Land { ticket, agent: id, call, landing, changes: place.brief().unwrap_or(before) }
        });
        Ok(())
    }

    pub fn finish_git_work(&mut self, finished: Finished) {
        self.postpone_exit();
        match finished {
            Finished::Diff(ticket, reply) => self.reply::<request::Diff>(ticket, reply),
            Finished::Remove(ticket, erased, agent) => self.finish_removal(ticket, erased, *agent),
            Finished::Visit(visit) => self.finish_visit(*visit),
            Finished::Land { ticket, agent, call, landing, changes } => {
                let reply = landing.and_then(|landing| self.conclude_landing(ticket, &agent, *call, &landing));
                tracing::info!(agent, outcome = ?reply.as_ref().ok().map(|landed| landed.outcome), "landed");
                if let Some(place) = Place::of(self.state.agent(&agent)) {
                    self.tasks
                        .spawn_blocking(move || workspace::empty_trash(&place).err().map(|error| format!("{error:#}")));
                }
                self.feed(Input::Landed { agent, changes });
                self.reply::<request::Land>(ticket, reply);
            }
        }
    }

    fn conclude_landing(&mut self, ticket: Ticket, id: &str, call: request::Land, landing: &Landing) -> Result<Landed> {
        let request::Land { run, by, anchor, runtime, trust, .. } = call;
        let mut text = landing::describe(landing, self.state.agent(id), by.into());
        let outcome = match landing {
            Landing::Resolving(obstacle) => {
                ensure!(!self.leaving, "The supervisor is ending, so the agent was not resumed. Try again");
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
