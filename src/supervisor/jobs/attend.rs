//! A run's slow steps, beside the supervisor's task. A stop ends each of them.

use crate::driver::Command;
use crate::os::job::Job;
use anyhow::Result;
use tokio::sync::mpsc;

pub type Commands = mpsc::UnboundedReceiver<Command>;

/// Runs `work` as the job, which a stop cancels. The run's other commands go to `meanwhile`.
pub async fn attend<T: Send + 'static>(
    job: &Job,
    commands: &mut Commands,
    mut meanwhile: impl FnMut(Command),
    work: impl FnOnce(&Job) -> Result<T> + Send + 'static,
) -> Result<T> {
    let mut working = std::pin::pin!(job.run(work));
    loop {
        tokio::select! {
            biased;
            Some(command) = commands.recv() => match command {
                Command::Halt => job.cancel(),
                other => meanwhile(other),
            },
            done = &mut working => return job.go_on().and(done),
        }
    }
}
