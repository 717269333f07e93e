//! Runs checks that nobody has asked for. One begins only while no other check of its project runs, and its whole job
//! is cancelled as soon as another begins.

use super::UserShell;
use super::check_turn::{self, CheckTurn};
use crate::home::Home;
use crate::model::Agent;
use crate::workspace::check::shell::{Ran, Shell};
use crate::workspace::worktree::Worktree;
use anyhow::Result;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

const LOOK_AGAIN: Duration = Duration::from_millis(50);

pub struct BackgroundShell {
    pub home: Home,
    pub shell: UserShell,
}

impl Shell for BackgroundShell {
    fn set_up(&self, line: &str, agent: &Agent, worktree: &Worktree) -> Result<Ran> {
        Shell::set_up(&self.shell, line, agent, worktree)
    }

    fn check(&self, line: &str, agent: &Agent, worktree: &Worktree) -> Result<Ran> {
        self.shell.check(line, agent, worktree)
    }

    fn in_turn(&self, agent: &Agent, attempt: &mut dyn FnMut() -> Result<bool>) -> Result<()> {
        let job = &self.shell.job;
        let turn = CheckTurn::take_unwanted(&check_turn::project_folder(&self.home, agent), job)?;
        let give_way = || {
            if !turn.is_latest() {
                job.cancel();
            }
        };
        std::thread::scope(|scope| {
            let (_until_attempted, attempted) = mpsc::channel::<()>();
            scope.spawn(move || {
                while attempted.recv_timeout(LOOK_AGAIN) == Err(RecvTimeoutError::Timeout) {
                    give_way();
                }
            });
            attempt()
        })?;
        // The other check may have failed this one.
        give_way();
        job.go_on()
    }

    fn end(&self, marker: &str) {
        self.shell.end(marker);
    }
}
