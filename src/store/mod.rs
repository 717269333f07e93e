//! Stored agents: `<storage>/<parent>/<agent>/`, each with a record, Pi's session file and its answers.

mod formats;
pub mod lease;
pub mod ledger;
pub mod orphans;
pub mod retention;

use crate::model::{Agent, parent_key};
use crate::os::files;
use anyhow::{Context, Result};
use std::io::Read;
use std::path::{Path, PathBuf};

pub const RECORD: &str = "agent.json";
pub const PROMPT: &str = "prompt.md";
/// The commit from which a worktree's branch was made.
pub const WORKTREE_BASE: &str = "worktree-base";
pub const LOG: &str = "stderr.log";

/// What could be read, and a warning for each record that could not. Those are never touched.
#[derive(Default)]
pub struct Stored {
    pub agents: Vec<Agent>,
    pub warnings: Vec<String>,
}

pub fn save(agent: &Agent) -> Result<()> {
    files::write(&agent.folder.join(RECORD), &serde_json::to_vec_pretty(agent)?)
}

fn subfolders(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || -> std::io::Result<Vec<_>> { std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect() };
    let all = files::absent_is_fine(list()).with_context(|| format!("Cannot read {}", folder.display()))?;
    Ok(all.into_iter().flatten().filter(|path| path.is_dir()).collect())
}

fn read_record(folder: &Path) -> Result<Option<Agent>> {
    let Some(bytes) = files::absent_is_fine(std::fs::read(folder.join(RECORD)))? else { return Ok(None) };
    let mut agent = formats::parse(&bytes)?;
    // The storage folder may have moved since a fork's prompts were put into the agent's.
    for argument in agent.spec.fork.iter_mut().flat_map(|fork| &mut fork.pi_args) {
        let file = Path::new(argument);
        if let Some(name) = file.file_name().filter(|_| file.parent().is_some_and(|old| old.ends_with(&agent.id))) {
            *argument = folder.join(name).to_string_lossy().into_owned();
        }
    }
    Ok(Some(Agent { folder: folder.to_owned(), ..agent }))
}

impl Stored {
    pub fn of_parent(storage: &Path, parent: &str) -> Result<Stored> {
        Stored::read([storage.join(parent_key(parent))])
    }

    pub fn of_all(storage: &Path) -> Result<Stored> {
        Stored::read(subfolders(storage)?)
    }

    fn read(parents: impl IntoIterator<Item = PathBuf>) -> Result<Stored> {
        let mut stored = Stored::default();
        // The storage folder may be shared with other programs, whose folders are not named as ours.
        let is_ours = |folder: &PathBuf| folder.file_name().is_some_and(|name| name.len() == 32);
        for parent in parents {
            for folder in subfolders(&parent)?.into_iter().filter(is_ours) {
                match read_record(&folder) {
                    Ok(agent) => stored.agents.extend(agent),
                    Err(error) => {
                        stored.warnings.push(format!("Skipped {}: {error:#}.", folder.join(RECORD).display()))
                    }
                }
            }
        }
        stored.agents.sort_by_key(|agent| agent.runs[0].queued_at);
        Ok(stored)
    }
}

/// At most `bytes` from the start of a run's answer.
pub fn read_answer(agent: &Agent, index: usize, bytes: u64) -> Result<String> {
    let Some(end) = &agent.runs[index].end else { return Ok(String::new()) };
    if end.answer_bytes == 0 {
        return Ok(end.preview.clone());
    }
    let (file, mut start) = (agent.answer_file(index), Vec::new());
    let read = std::fs::File::open(&file).and_then(|answer| answer.take(bytes).read_to_end(&mut start));
    read.with_context(|| format!("Cannot read the answer in {}", file.display()))?;
    Ok(String::from_utf8_lossy(&start).into_owned())
}

/// Moves prompts that are given as text out of Pi's arguments and into files in `folder`.
pub fn spill_prompts(pi_args: &mut [String], folder: &Path) -> Result<()> {
    for at in 1..pi_args.len() {
        let is_prompt = matches!(pi_args[at - 1].as_str(), "--system-prompt" | "--append-system-prompt");
        if is_prompt && !Path::new(&pi_args[at]).is_file() {
            let file = folder.join(format!("prompt-{at}.md"));
            files::write(&file, pi_args[at].as_bytes())?;
            pi_args[at] = file.to_string_lossy().into_owned();
        }
    }
    Ok(())
}
