//! The programs that this process runs under.

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// Windows reuses the id of a dead parent, which can close a circle.
const MAX_DEPTH: usize = 64;

/// Nearest first, and as far as the system shows them.
pub fn names() -> Vec<String> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let mut next = Some(Pid::from_u32(std::process::id()));
    let line = std::iter::from_fn(|| {
        let (pid, details) = (next?, ProcessRefreshKind::nothing().without_tasks());
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, details);
        let process = system.process(pid)?;
        next = process.parent();
        Some(process.name().to_string_lossy().into_owned())
    });
    line.skip(1).take(MAX_DEPTH).collect()
}
