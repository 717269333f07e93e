//! Runs one of the user's commands, set-up or check, as the agent itself runs: in its folder, behind its
//! launcher, and with its mark.

use crate::driver::{Command, Launch};
use crate::os::{platform, process::Process};
use crate::wording::text;
use tokio::sync::mpsc;

/// How much of a failure's output is stored and reported.
const REPORTED_BYTES: usize = 2000;
const REPORTED_LINES: usize = 40;

pub struct Outcome {
    pub exit_code: Option<i32>,
    /// The end of stdout and stderr together.
    pub output: String,
}

impl Outcome {
    pub fn succeeded(&self) -> bool {
        self.exit_code == Some(0)
    }

    pub fn last_lines(&self) -> String {
        let end = text::tail(&self.output, REPORTED_BYTES);
        end.rmatch_indices('\n').nth(REPORTED_LINES - 1).map_or(end, |(at, _)| &end[at + 1..]).to_owned()
    }
}

/// `None` if the run was stopped. The run's other commands go to `meanwhile`.
pub async fn run(
    line: &str,
    launch: &Launch,
    commands: &mut mpsc::UnboundedReceiver<Command>,
    mut meanwhile: impl FnMut(Command),
) -> Option<Outcome> {
    let mut shell = platform::shell(&launch.spec.launcher, line);
    launch.own_env().apply_to(shell.current_dir(&launch.cwd).as_std_mut());
    let process = match Process::spawn_unattended(shell, &launch.id) {
        Ok(process) => process,
        Err(error) => return Some(Outcome { exit_code: None, output: format!("{error:#}") }),
    };
    let mut exit = std::pin::pin!(process.exit());
    loop {
        tokio::select! {
            biased;
            Some(command) = commands.recv() => match command {
                Command::Halt => break,
                other => meanwhile(other),
            },
            _ = &mut exit => return Some(Outcome { exit_code: process.exit_code(), output: process.stderr().await }),
        }
    }
    // What survives this is found again, and reported, by the sweep at the run's end.
    process.end().await;
    None
}
