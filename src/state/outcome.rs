//! How a run gets its one outcome: from a stop, a limit or its child, whichever comes first.

use super::admission::next_run;
use super::process::{FollowUp, Phase};
use super::{Effect, Parent, Report, Ticket};
use crate::model::{Activity, Actor, Agent, AgentId, Cause, End, MAX_NOTES, Message, Note, Remark, Status};
use anyhow::Result;

impl Parent {
    pub(super) fn stop_request(&mut self, ticket: Ticket, target: Option<String>, by: Actor) -> Result<()> {
        self.check_control(ticket.client)?;
        let cause = if by == Actor::Model { Cause::StoppedByModel } else { Cause::StoppedByUser };
        let Some(target) = target else {
            let ids = self.active_ids();
            self.stop_all(cause);
            self.await_stop(ticket, ids, false);
            return Ok(());
        };
        let id = self.find(&target, by)?.id.clone();
        self.cancel_landings(|landed, _| *landed == id);
        let agent = self.agent(&id);
        if agent.is_active() {
            self.stop(&id, cause);
            self.await_stop(ticket, vec![id], by == Actor::Model);
        } else {
            self.reply(ticket, Remark::NotRunning { name: agent.name.clone(), outcome: agent.run().status() });
        }
        Ok(())
    }

    fn active_ids(&self) -> Vec<AgentId> {
        self.agents().filter(|agent| agent.is_active()).map(|agent| agent.id.clone()).collect()
    }

    pub(super) fn stop_all(&mut self, cause: Cause) {
        self.stop_groups();
        if cause != Cause::ParentQuit {
            self.cancel_landings(|_, _| true);
        }
        for id in self.active_ids() {
            self.stop(&id, cause.clone());
        }
    }

    /// The first outcome wins: a run that is already ending keeps its own.
    pub(super) fn stop(&mut self, id: &AgentId, cause: Cause) {
        if let Some(at) = self.queue.iter().position(|queued| queued == id) {
            self.queue.remove(at);
            return self.end(id, Report { cause: Some(cause), ..Report::default() }, false);
        }
        let Some(process) = self.occupied.process_mut(id) else { return };
        let is_first = !process.is_ending();
        process.settle(self.now.steady);
        if let Phase::Ending { since, stopped, follow_up } = &mut process.phase {
            since.take_if(|_| matches!(cause, Cause::TimeLimit { .. }));
            *follow_up = FollowUp::Never;
            if is_first {
                *stopped = Some(cause);
            }
        }
        process.activity = Activity::Stopping;
        self.changed.insert(id.to_owned());
        self.decline_all(id);
        self.effects.push(Effect::Halt(id.to_owned()));
    }

    pub(super) fn child_ended(&mut self, id: &AgentId, mut report: Report) {
        let Some(process) = self.occupied.process_mut(id) else { return };
        process.settle(self.now.steady);
        let Phase::Ending { since, stopped, follow_up } = &mut process.phase else { return };
        *since = None;
        if stopped.is_some() {
            (report.cause, report.question, report.hint) = (stopped.take(), None, None);
        }
        let may_follow = match follow_up {
            FollowUp::IfCompleted => report.cause.is_none() && report.question.is_none(),
            FollowUp::Always => true,
            FollowUp::Never => false,
        };
        let late = self.agent(id).unread.last().filter(|_| may_follow).cloned();
        let env = late.as_ref().and_then(|message| self.shell_envs.get_mut(id)?.remove(&message.id));
        self.end(id, report, late.is_some());
        if let Some(message) = late {
            let at = self.now.wall;
            let agent = self.edit(id);
            let last = agent.run();
            let message = Message { id: format!("{}+", message.id), at, ..message };
            agent.runs.push(next_run(&message, last.anchors.clone(), last.limits));
            self.shell_envs.extend(env.map(|env| (id.to_owned(), [(message.id, env)].into())));
            self.queue.push_back(id.to_owned());
        }
    }

    fn end(&mut self, id: &AgentId, report: Report, is_followed: bool) {
        let Report { cause, question, hint, stderr, preview, answer_bytes, mut notes } = report;
        let mut end = End { question, preview, answer_bytes, ..End::new(self.now.wall, cause) };
        if end.outcome == Status::Failed {
            (end.hint, end.stderr) = (hint, stderr);
        }
        self.shell_envs.remove(id);
        let overlaps = self.overlaps(id);
        let agent = self.edit(id);
        if !agent.unread.is_empty() {
            notes.push(if is_followed { Note::FollowedUp } else { Note::MessageKept });
        }
        let index = agent.runs.len() - 1;
        let run = agent.run_mut();
        run.notes.splice(..0, overlaps);
        run.notes.extend(notes);
        run.end = Some(end);
        self.effects.push(Effect::Concluded((id.to_owned(), index)));
    }

    /// The files that this run shares with runs that overlapped it and ended first.
    fn overlaps(&self, id: &AgentId) -> Vec<Note> {
        let ours = self.agent(id).run();
        let Some(start) = ours.started_at.filter(|_| !ours.changed_files.is_empty()) else { return Vec::new() };
        let overlap = |other: &Agent| {
            let meanwhile = || other.runs.iter().filter(|run| run.end.as_ref().is_some_and(|end| end.at > start));
            let is_shared = |file: &&_| meanwhile().any(|run| run.changed_files.contains(file));
            let files: Vec<_> = ours.changed_files.iter().filter(is_shared).cloned().collect();
            (!files.is_empty()).then(|| Note::Overlap { agent: other.name.clone(), files })
        };
        self.agents().filter(|other| other.id != *id).filter_map(overlap).take(MAX_NOTES).collect()
    }
}
