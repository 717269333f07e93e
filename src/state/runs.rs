//! A run's life: from the queue, through what its child reports, to one outcome.

use super::{Effect, Parent, Process, Progress, Report, Ticket, Verdict};
use crate::model::{Actor, AgentId, End, Millis, Run, Status};
use crate::protocol::{Answer, Question};
use crate::wording::{envelope, text};
use anyhow::Result;

const MAX_NOTES: usize = 20;
const MAX_CHANGED_FILES: usize = 1000;
const MAX_QUESTIONS: usize = 32;

pub(super) fn add_note(run: &mut Run, note: String) {
    if run.notes.len() < MAX_NOTES && !run.notes.contains(&note) {
        run.notes.push(note);
    }
}

fn quiet_stop(cause: &str) -> Verdict {
    Verdict { outcome: Status::Interrupted, cause: Some(cause.to_owned()), wake: false }
}

impl Parent {
    pub(super) fn start_queued(&mut self) {
        if self.queue.is_empty() {
            return;
        }
        let is_fork = |parent: &Parent, id: &str| parent.agent(id).spec.fork.is_some();
        let forks = self.processes.keys().filter(|id| is_fork(self, id)).count();
        let mut used = [self.processes.len() - forks, forks];
        for id in std::mem::take(&mut self.queue) {
            let fork = is_fork(self, &id);
            let wanted = self.clients.allow_spending() || self.agent(&id).run().by == Actor::Terminal;
            // Pi does not lock session files, so the agent's previous process must be gone.
            if wanted && used[usize::from(fork)] < self.slots.of(fork) && !self.processes.contains_key(&id) {
                used[usize::from(fork)] += 1;
                self.launch(id);
            } else {
                self.queue.push_back(id);
            }
        }
    }

    fn launch(&mut self, id: AgentId) {
        let now = self.now;
        let agent = self.edit(&id);
        agent.run_mut().started_at = Some(now);
        let prompt = agent.unread.join("\n\n");
        agent.unread = vec![prompt.clone()];
        let activity = if agent.spec.launcher.is_empty() { "starting" } else { "waiting for the launcher" };
        let run = agent.runs.len() - 1;
        self.processes.insert(id.clone(), Process { run, activity: activity.into(), ..Process::default() });
        self.effects.extend([Effect::Launch(id.clone()), Effect::Prompt(id, prompt)]);
    }

    pub(super) fn stop_request(&mut self, ticket: Ticket, target: Option<String>, by: Actor) -> Result<()> {
        self.check_control(ticket.client)?;
        let cause = if by == Actor::Model { "Stopped with interrupt_agent." } else { "The user stopped it." };
        let Some(target) = target else {
            let ids = self.active_ids();
            self.stop_all(cause);
            self.await_stop(ticket, ids, false);
            return Ok(());
        };
        let agent = self.find(&target, by)?;
        if agent.is_active() {
            let id = agent.id.clone();
            self.stop(&id, quiet_stop(cause));
            self.await_stop(ticket, vec![id], by == Actor::Model);
        } else {
            self.reply(ticket, format!("{} is not running; its last run {}.", agent.name, past(agent.run().status())));
        }
        Ok(())
    }

    fn active_ids(&self) -> Vec<AgentId> {
        self.agents().filter(|agent| agent.is_active()).map(|agent| agent.id.clone()).collect()
    }

    pub(super) fn stop_all(&mut self, cause: &str) {
        for id in self.active_ids() {
            self.stop(&id, quiet_stop(cause));
        }
    }

    /// The first outcome wins: a run that is already ending keeps its own.
    pub(super) fn stop(&mut self, id: &str, verdict: Verdict) {
        if let Some(at) = self.queue.iter().position(|queued| queued == id) {
            self.queue.remove(at);
            return self.end(id, verdict, Report::default());
        }
        let Some(process) = self.processes.get_mut(id) else { return };
        process.follow_up = Some(false);
        if !process.ending {
            (process.ending, process.verdict, process.activity) = (true, Some(verdict), "stopping".into());
            self.changed.insert(id.to_owned());
            self.close_questions(id);
            self.effects.push(Effect::Halt(id.to_owned()));
        }
    }

    pub(super) fn progress(&mut self, id: &str, progress: Progress) {
        let Some(process) = self.processes.get_mut(id) else { return };
        match progress {
            Progress::Booting => process.booting_since = Some(self.now),
            Progress::Ready => (process.ready_at, process.heard_at) = (Some(self.now), self.now),
            Progress::Heard { waiting } => (process.heard_at, process.waiting) = (self.now, waiting),
            Progress::Activity(_) if process.ending => {}
            Progress::Activity(activity) => {
                process.activity = activity;
                self.changed.insert(id.to_owned());
            }
            Progress::Output(output) => {
                process.output = output;
                self.changed.insert(id.to_owned());
            }
            Progress::Took => drop(self.edit(id).unread.drain(..1)),
            Progress::Spent(usage) => {
                self.edit(id).run_mut().usage += usage;
                self.check_cost(id);
            }
            Progress::Changed(file) => {
                let files = &self.agent(id).run().changed_files;
                if files.len() < MAX_CHANGED_FILES && !files.contains(&file) {
                    self.edit(id).run_mut().changed_files.push(file);
                }
            }
            Progress::Note(note) => add_note(self.edit(id).run_mut(), note),
            Progress::Asks(question) if process.ending || process.questions.len() >= MAX_QUESTIONS => {
                self.decline(id, question)
            }
            Progress::Asks(question) => {
                let until = question.timeout.filter(|ms| *ms > 0.0).map(|ms| self.now.saturating_add(ms as Millis));
                process.questions.push((question, until));
                self.changed.insert(id.to_owned());
                self.decline_unanswerable();
            }
            Progress::Settled => {
                process.ending = true;
                self.close_questions(id);
            }
            Progress::Ended(report) => self.child_ended(id, report),
            Progress::Gone => drop(self.processes.remove(id)),
        }
    }

    fn child_ended(&mut self, id: &str, mut report: Report) {
        let Some(process) = self.processes.get_mut(id) else { return };
        process.ending = true;
        let outcome = if report.failure.is_some() { Status::Failed } else { Status::Completed };
        let mut verdict =
            process.verdict.take().unwrap_or(Verdict { outcome, cause: report.failure.take(), wake: true });
        if let Some(cause) = verdict.cause.as_mut().filter(|_| verdict.outcome == Status::Failed)
            && !report.stderr.is_empty()
        {
            *cause += &format!("\nEnd of its stderr:\n{}", report.stderr);
        }
        // A message that the child never saw gets a run of its own, unless that would rerun broken-off work.
        let follows = process.follow_up.unwrap_or(verdict.outcome == Status::Completed);
        let unread = self.agent(id).unread.last().filter(|_| follows).map(|message| text::clip(message, 1000));
        if unread.is_some() {
            report.notes.push("A message came as this run ended, and has started another.".into());
        }
        self.end(id, verdict, report);
        if let Some(task) = unread {
            let queued_at = self.now;
            let agent = self.edit(id);
            let Run { id: last, by, anchors, limits, .. } = agent.run().clone();
            agent.runs.push(Run { id: format!("{last}+"), task, by, anchors, limits, queued_at, ..Run::default() });
            self.queue.push_back(id.to_owned());
        }
    }

    fn end(&mut self, id: &str, Verdict { outcome, cause, wake }: Verdict, report: Report) {
        let (at, conflicts) = (self.now, self.conflicts(id));
        let agent = self.edit(id);
        let kept = outcome != Status::Completed && !agent.unread.is_empty();
        let run = agent.run_mut();
        run.notes.splice(..0, conflicts);
        run.notes.extend(report.notes);
        run.notes.extend(kept.then(|| "It had not read its last message, which is kept for its next run.".to_owned()));
        let Report { preview, answer_bytes, .. } = report;
        run.end = Some(End { at, outcome, cause, wake, preview, answer_bytes, acknowledged: false });
    }

    /// Warnings about files that this run shares with runs that overlapped it and ended first.
    fn conflicts(&self, id: &str) -> Vec<String> {
        let agent = self.agent(id);
        let ours = agent.run();
        let Some(start) = ours.started_at.filter(|_| !ours.changed_files.is_empty()) else { return Vec::new() };
        let warning = |other: &crate::model::Agent| {
            let overlapping = || other.runs.iter().filter(|run| run.end.as_ref().is_some_and(|end| end.at > start));
            let shared: Vec<_> = ours
                .changed_files
                .iter()
                .filter(|file| overlapping().any(|run| run.changed_files.contains(file)))
                .collect();
            let files = envelope::file_list(&shared, &agent.spec.cwd);
            (!shared.is_empty()).then(|| {
                format!(
                    "Warning: agent {} changed {files} at the same time; one may have undone the other.",
                    other.name
                )
            })
        };
        self.agents().filter(|other| other.id != id).filter_map(warning).take(MAX_NOTES).collect()
    }

    pub(super) fn answer(&mut self, id: &str, question: &str, answer: Answer) {
        let Some(process) = self.processes.get_mut(id) else { return };
        if let Some(at) = process.questions.iter().position(|(open, _)| open.id == question) {
            process.questions.remove(at);
            process.heard_at = self.now;
            self.changed.insert(id.to_owned());
            self.effects.push(Effect::Answer { agent: id.to_owned(), question: question.to_owned(), answer });
        }
    }

    pub(super) fn decline_unanswerable(&mut self) {
        if !self.clients.can_answer() {
            for id in self.processes.keys().cloned().collect::<Vec<_>>() {
                self.close_questions(&id);
            }
        }
    }

    fn close_questions(&mut self, id: &str) {
        let Some(process) = self.processes.get_mut(id).filter(|process| !process.questions.is_empty()) else { return };
        process.heard_at = self.now;
        for (question, _) in std::mem::take(&mut process.questions) {
            self.decline(id, question);
        }
    }

    fn decline(&mut self, id: &str, question: Question) {
        let note =
            format!("A dialog was declined because no user could answer: {}", text::one_line(&question.title, 200));
        add_note(self.edit(id).run_mut(), note);
        self.effects.push(Effect::Answer {
            agent: id.to_owned(),
            question: question.id,
            answer: Answer::Cancelled(true),
        });
    }
}

pub(super) fn past(outcome: Status) -> &'static str {
    if outcome == Status::Interrupted { "was interrupted" } else { outcome.word() }
}
