//! Finds the programs that a person runs in an agent's worktree, such as a shell, an editor or a server.

use super::settings::MARKER;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

const MAX_DEPTH: usize = 256;
const GLANCE_LASTS: Duration = Duration::from_millis(100);

fn look(details: ProcessRefreshKind) -> Result<System> {
    let mut system = System::new()?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::All,
        true,
        details.without_tasks().with_cwd(UpdateKind::Always),
    );
    Ok(system)
}

/// The names and ids of the programs whose working folder lies in `folder`, but for the agent's own and Offshoot's.
pub fn of(folder: &Path, agent: &str) -> Result<Vec<String>> {
    let Ok(folder) = dunce::canonicalize(folder) else { return Ok(Vec::new()) };
    let system = look(ProcessRefreshKind::nothing().with_environ(UpdateKind::Always))?;
    let is_inside = |process: &&Process| process.cwd().is_some_and(|cwd| cwd.starts_with(&folder));
    let is_visitor = |process: &&Process| {
        let line = std::iter::successors(Some(*process), |one| system.process(one.parent()?));
        !line.take(MAX_DEPTH).any(|one| is_ours(one, agent))
    };
    let visitors = system.processes().values().filter(is_inside).filter(is_visitor);
    let labels = visitors.map(|process| format!("{} (process {})", process.name().to_string_lossy(), process.pid()));
    Ok(labels.collect::<BTreeSet<_>>().into_iter().collect())
}

/// Whether any process was in `folder` a moment ago. A landing asks for hundreds of worktrees in a row, and a look at
/// every process takes milliseconds.
pub fn may_be_in(folder: &Path) -> Result<bool> {
    static GLANCE: Mutex<Option<(Instant, Vec<PathBuf>)>> = Mutex::new(None);
    let Ok(folder) = dunce::canonicalize(folder) else { return Ok(false) };
    let mut glance = GLANCE.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    if glance.as_ref().is_none_or(|(at, _)| at.elapsed() > GLANCE_LASTS) {
        let system = look(ProcessRefreshKind::nothing())?;
        let folders = system.processes().values().filter_map(Process::cwd).map(Path::to_owned);
        *glance = Some((Instant::now(), folders.collect()));
    }
    Ok(glance.iter().flat_map(|(_, folders)| folders).any(|cwd| cwd.starts_with(&folder)))
}

/// Git is there for a moment whenever a diff is read. A person's own git has their shell beside it.
fn is_ours(process: &Process, agent: &str) -> bool {
    let marker =
        process.environ().iter().find_map(|variable| variable.to_str()?.strip_prefix(MARKER)?.strip_prefix('='));
    let is_agents = marker.is_some_and(|marker| marker.rsplit('@').next() == Some(agent));
    let is_git = Path::new(process.name()).file_stem().is_some_and(|name| name == "git");
    is_agents || is_git || process.pid().as_u32() == std::process::id()
}
