//! A run's life: out of the queue, and through what its child reports.

use super::admission::quote;
use super::occupation::Occupation;
use super::process::{Phase, Process};
use super::{Effect, Parent, Progress};
use crate::model::{Activity, Actor, AgentId, Message, Note, Run};

const MAX_CHANGED_FILES: usize = 1000;

/// A steer is told of once the agent has it. One that comes too late belongs to the next run.
fn note_steer(run: &mut Run, message: &Message) {
    if message.by != Actor::Model && run.steers.contains(&message.id) {
        run.add_note(Note::UserSteered { message: quote(message) });
    }
}

impl Parent {
    pub(super) fn start_queued(&mut self) {
        if self.queue.is_empty() || self.is_shutting_down() {
            return;
        }
        let is_fork = |parent: &Parent, id: &AgentId| parent.agent(id).spec.fork.is_some();
        let forks = self.occupied.running().filter(|id| is_fork(self, id)).count();
        let mut used = [self.occupied.running().count() - forks, forks];
        for id in std::mem::take(&mut self.queue) {
            let fork = is_fork(self, &id);
            let wanted = self.clients.allow_spending() || self.agent(&id).run().by == Actor::Terminal;
            // Pi does not lock session files, so the agent's previous process must be gone.
            let is_free = self.occupied.is_free(&id) && self.waits_for(&id).is_none();
            if wanted && is_free && used[usize::from(fork)] < self.slots.of(fork) {
                used[usize::from(fork)] += 1;
                self.launch(id);
            } else {
                self.queue.push_back(id);
            }
        }
    }

    fn launch(&mut self, id: AgentId) {
        let now = self.now.wall;
        let agent = self.edit(&id);
        let unread = std::mem::take(&mut agent.unread);
        let run = agent.run_mut();
        run.started_at = Some(now);
        unread.iter().for_each(|message| note_steer(run, message));
        let texts: Vec<_> = unread.into_iter().map(|message| message.text).collect();
        let prompt = Message { id: run.id.to_string(), text: texts.join("\n\n"), by: run.by, at: now };
        agent.unread = vec![prompt.clone()];
        let activity = if agent.spec.launcher.is_empty() { Activity::Starting } else { Activity::AwaitingLauncher };
        let process = Process::new(agent.runs.len() - 1, activity, self.now.steady);
        self.occupy(&id, Occupation::Run(process));
        self.effects.extend([Effect::Launch(id.clone()), Effect::Prompt(id, prompt)]);
    }

    pub(super) fn progress(&mut self, id: &AgentId, progress: Progress) {
        let Some(process) = self.occupied.process_mut(id) else { return };
        let now = self.now.steady;
        match progress {
            Progress::SettingUp(_) | Progress::Booting | Progress::Ready | Progress::Activity(_)
                if process.is_ending() => {}
            Progress::SettingUp(command) => {
                (process.phase, process.activity) = (Phase::SettingUp { since: now }, Activity::SettingUp(command));
                self.changed.insert(id.to_owned());
            }
            Progress::Booting => {
                if matches!(process.phase, Phase::SettingUp { .. }) {
                    process.activity = Activity::Starting;
                    self.changed.insert(id.to_owned());
                }
                process.phase = Phase::Booting { since: now };
            }
            Progress::Ready => process.phase = Phase::Working { since: now, silent_since: Some(now) },
            Progress::Alive { awaits_model } => match &mut process.phase {
                Phase::Working { silent_since, .. } => *silent_since = awaits_model.then_some(now),
                _ => process.restart_clocks(now),
            },
            Progress::Activity(activity) => {
                process.activity = activity;
                self.changed.insert(id.to_owned());
            }
            Progress::Output(output) => {
                process.output = output;
                self.changed.insert(id.to_owned());
            }
            Progress::Took(message) => {
                if let Some(at) = self.agent(id).unread.iter().position(|unread| unread.id == message) {
                    let agent = self.edit(id);
                    let message = agent.unread.remove(at);
                    note_steer(agent.run_mut(), &message);
                }
            }
            Progress::Spent(usage) => {
                self.edit(id).run_mut().usage += usage;
                self.check_cost(id);
                self.tell_cost();
            }
            Progress::Changed(file) => {
                let files = &self.agent(id).run().changed_files;
                if files.len() < MAX_CHANGED_FILES && !files.contains(&file) {
                    self.edit(id).run_mut().changed_files.push(file);
                }
            }
            Progress::Changes(changes) => self.set_changes(id, changes),
            Progress::Note(note) => self.edit(id).run_mut().add_note(note),
            Progress::Checked(check) => self.edit(id).run_mut().check = check,
            Progress::Dialog(dialog) => self.open_dialog(id, dialog),
            Progress::Settled => {
                process.settle(now);
                self.decline_all(id);
            }
            Progress::Ended(report) => self.child_ended(id, report),
            Progress::Gone => drop(self.vacate(id)),
        }
    }
}
