//! The supervisor's own end. Once it is shutting down it starts nothing, and leaves when nothing is occupied.

use super::occupation::Occupation;
use super::{ClientId, Effect, Parent};
use crate::model::Cause;
use anyhow::{Result, ensure};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Life {
    Serving,
    /// It makes way for another version, or for a command that needs its lease.
    Retiring,
    /// It got SIGTERM.
    Terminating,
}

impl Parent {
    pub fn is_shutting_down(&self) -> bool {
        self.life != Life::Serving
    }

    pub fn check_accepts_work(&self, client: ClientId) -> Result<()> {
        ensure!(
            !self.is_shutting_down(),
            "Offshoot's supervisor is shutting down, so nothing was started. Try again in a moment."
        );
        self.check_control(client)
    }

    pub(super) fn retire(&mut self) {
        if self.life == Life::Serving {
            self.life = Life::Retiring;
        }
    }

    pub(super) fn terminate(&mut self) {
        if std::mem::replace(&mut self.life, Life::Terminating) == Life::Terminating {
            return self.effects.push(Effect::Exit);
        }
        self.stop_all(Cause::SupervisorTerminated);
        self.end_prestarts(|_| true);
        self.occupied.0.retain(|_, one| !matches!(one, Occupation::AwaitingPane { .. }));
    }
}
