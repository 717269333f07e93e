//! Runs a command in this terminal, and outlasts it: also after Ctrl-C, a closed terminal or a request to end.

use std::io;
use std::process::ExitStatus;
use tokio::process::Command;

#[cfg(unix)]
pub async fn in_foreground(command: &mut Command) -> io::Result<ExitStatus> {
    use rustix::process::{Pid, Signal, kill_process};
    use tokio::signal::unix::{SignalKind, signal};
    // The terminal sends this one to the command itself.
    let _ctrl_c = signal(SignalKind::interrupt())?;
    let (mut hangup, mut terminate) = (signal(SignalKind::hangup())?, signal(SignalKind::terminate())?);
    let mut child = crate::os::spawn::start_async(command)?;
    loop {
        tokio::select! {
            status = child.wait() => return status,
            _ = hangup.recv() => {}
            _ = terminate.recv() => {}
        }
        if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            // It may be ending already.
            kill_process(pid, Signal::TERM).ok();
        }
    }
}

#[cfg(windows)]
pub async fn in_foreground(command: &mut Command) -> io::Result<ExitStatus> {
    let _ctrl_c = tokio::signal::windows::ctrl_c()?;
    crate::os::spawn::start_async(command)?.wait().await
}
