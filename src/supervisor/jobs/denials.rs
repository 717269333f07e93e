//! What confinement has denied to the set-ups and checks of one job.

use crate::confine::denials;
use crate::driver::Launch;
use crate::model::{Denial, Note};
use crate::wording::{Reader, confinement as wording};
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Clone, Default)]
pub struct Denials(Arc<Mutex<Vec<Denial>>>);

impl Denials {
    /// Adds to the output of a command that has failed what it was denied, and the way out.
    pub fn explain(&self, launch: &Launch, output: &mut String) {
        let Some(scope) = launch.scope() else { return };
        match denials::in_output(&scope, &launch.own_env(), &launch.cwd, output) {
            Ok(found) if found.is_empty() => {}
            Ok(found) => {
                *output += &format!("\n{}", wording::denied(&found, Reader::Model));
                denials::add(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), found);
            }
            Err(error) => *output += &format!("\nWhether confinement is the cause could not be told: {error:#}"),
        }
    }

    pub fn take(&self) -> Vec<Denial> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// These, and the agent's own. Its worktree must still be there.
    pub fn note_for_run(&self, launch: &Launch) -> Option<Note> {
        let mut all = self.take();
        match denials::take_recorded(&launch.scope()?) {
            Ok(recorded) => denials::add(&mut all, recorded),
            Err(error) => tracing::warn!(%error, "denials could not be read"),
        }
        (!all.is_empty()).then_some(Note::Denied(all))
    }
}
