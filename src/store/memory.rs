//! The files that make an agent who it is. Without one, Pi would go on as a stranger and not say so.

use super::PROMPT;
use crate::model::{Agent, Run};
use anyhow::{Result, bail};
use std::io::Read;
use std::path::Path;

fn has_content(file: &Path) -> std::io::Result<bool> {
    let Some(mut file) = crate::os::files::absent_is_fine(std::fs::File::open(file))? else { return Ok(false) };
    Ok(file.read(&mut [0])? > 0)
}

/// An agent whose runs all failed before it took its task has no session yet.
fn has_had_session(agent: &Agent) -> bool {
    let has_spoken = |run: &Run| run.usage != Default::default() || run.end.iter().any(|end| !end.preview.is_empty());
    agent.spec.fork.is_some() || agent.runs.iter().any(has_spoken) || !agent.is_active() && agent.unread.is_empty()
}

pub fn check_memory(agent: &Agent) -> Result<()> {
    let needed =
        [(agent.session_file(), has_had_session(agent)), (agent.folder.join(PROMPT), agent.spec.fork.is_none())];
    for (file, _) in needed.iter().filter(|(_, is_needed)| *is_needed) {
        let problem = match has_content(file) {
            Ok(true) => continue,
            Ok(false) => "is missing or empty".to_owned(),
            Err(error) => format!("cannot be read ({error})"),
        };
        bail!(
            "{} {problem}, so {} cannot go on from where it was. Restore the file, or start a new agent. Its earlier \
             answers can still be read.",
            file.display(),
            agent.name
        );
    }
    Ok(())
}
