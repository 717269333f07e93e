//! Dialogs that a child's extensions open, which wait for the user for as long as there is one to ask.

use super::process::OpenDialog;
use super::{Effect, Parent};
use crate::model::{AgentId, Millis, Note};
use crate::protocol::{Dialog, DialogAnswer};
use crate::wording::text;

const MAX_DIALOGS: usize = 32;

impl Parent {
    pub(super) fn open_dialog(&mut self, id: &AgentId, dialog: Dialog) {
        let can_answer = self.clients.can_answer();
        match self.occupied.process_mut(id) {
            Some(process) if can_answer && !process.is_ending() && process.dialogs.len() < MAX_DIALOGS => {
                let until =
                    dialog.timeout.filter(|ms| *ms > 0.0).map(|ms| self.now.steady.saturating_add(ms as Millis));
                process.dialogs.push(OpenDialog { dialog, until });
                self.changed.insert(id.to_owned());
            }
            _ => self.decline(id, dialog),
        }
    }

    pub(super) fn answer(&mut self, id: &AgentId, dialog: &str, answer: DialogAnswer) {
        if !self.take_dialogs(id, |open| open.dialog.id == dialog).is_empty() {
            self.effects.push(Effect::Answer { agent: id.to_owned(), dialog: dialog.to_owned(), answer });
        }
    }

    /// The child has given up on these by itself.
    pub(super) fn expire_dialogs(&mut self) {
        let now = self.now.steady;
        for id in self.occupied.running().cloned().collect::<Vec<_>>() {
            self.take_dialogs(&id, |open| open.until.is_some_and(|until| until <= now));
        }
    }

    pub(super) fn decline_unanswerable(&mut self) {
        if !self.clients.can_answer() {
            for id in self.occupied.running().cloned().collect::<Vec<_>>() {
                self.decline_all(&id);
            }
        }
    }

    pub(super) fn decline_all(&mut self, id: &AgentId) {
        for open in self.take_dialogs(id, |_| true) {
            self.decline(id, open.dialog);
        }
    }

    fn take_dialogs(&mut self, id: &AgentId, is_over: impl Fn(&OpenDialog) -> bool) -> Vec<OpenDialog> {
        let Some(process) = self.occupied.process_mut(id) else { return Vec::new() };
        let taken: Vec<_> = process.dialogs.extract_if(.., |open| is_over(open)).collect();
        if !taken.is_empty() {
            process.restart_clocks(self.now.steady);
            self.changed.insert(id.to_owned());
        }
        taken
    }

    fn decline(&mut self, id: &AgentId, dialog: Dialog) {
        self.edit(id).run_mut().add_note(Note::DialogDeclined { title: text::one_line(&dialog.title, 200) });
        let answer = DialogAnswer::Cancelled(true);
        self.effects.push(Effect::Answer { agent: id.to_owned(), dialog: dialog.id, answer });
    }
}
