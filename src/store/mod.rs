//! Stored agents: `<storage>/<parent>/<agent>/`, each with a record, Pi's session file and its answers.

pub mod batch;
pub mod drafts;
pub mod earlier_workspace;
mod formats;
pub mod lease;
pub mod ledger;
pub mod logs;
mod memory;
pub mod open_lock;
pub mod orphans;
pub mod retention;
pub mod review;
pub mod workspace;

pub use memory::check_memory;

use crate::model::{Agent, AgentAddress, AgentId, ParentKind, parent_key};
use crate::os::files;
use anyhow::{Context, Result};
use std::io::{ErrorKind, Read};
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

pub fn read_record(folder: &Path) -> Result<Option<Agent>> {
    let Some(bytes) = files::absent_is_fine(std::fs::read(folder.join(RECORD)))? else { return Ok(None) };
    let mut agent = formats::parse(&bytes)?;
    // The storage folder may have moved since a fork's prompts were put into the agent's.
    for argument in agent.spec.fork.iter_mut().flat_map(|fork| &mut fork.pi_args) {
        let file = Path::new(argument);
        if let Some(name) = file.file_name().filter(|_| file.parent().is_some_and(|old| old.ends_with(&agent.id))) {
            *argument = folder.join(name).to_string_lossy().into_owned();
        }
    }
    Ok(Some(with_changes(Agent { folder: folder.to_owned(), ..agent })))
}

pub fn agent_at(storage: &Path, address: &AgentAddress) -> Result<Agent> {
    let found = read_record(&storage.join(parent_key(&address.parent)).join(&address.id))?;
    found.with_context(|| format!("{} has been removed", address.name))
}

/// Changes whose file is damaged count as waiting. Whatever acts on them reports that, and it hides no result.
pub fn with_changes(agent: Agent) -> Agent {
    Agent { changes: workspace::stored_standing(&agent).unwrap_or(Some(Default::default())), ..agent }
}

/// The folder that holds every parent's.
pub fn storage_of(agent: &Agent) -> &Path {
    agent.folder.ancestors().nth(2).unwrap_or(&agent.folder)
}

/// The folders of all agents that have had a worktree, the items of batches too.
pub fn folders_with_workspace(storage: &Path) -> Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for parent in subfolders(storage)? {
        folders.extend(subfolders(&parent)?.into_iter().filter(|folder| folder.join(workspace::FILE).exists()));
    }
    Ok(folders)
}

fn is_batch(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| ParentKind::of(&name.to_string_lossy()) == ParentKind::Batch)
}

/// The names of the agents' folders in a parent's, read as they are needed.
fn ids_in(parent: &Path) -> Result<impl Iterator<Item = Result<AgentId>>> {
    let failure = move || format!("Cannot read {}", parent.display());
    let entries = files::absent_is_fine(parent.read_dir()).with_context(failure)?.into_iter().flatten();
    // The storage folder may be shared with other programs, whose folders are not named as ours.
    let ours = entries
        .filter(|entry| entry.as_ref().map_or(true, |entry| entry.file_name().len() == 32 && entry.path().is_dir()));
    Ok(ours.map(move |entry| Ok(entry.with_context(failure)?.file_name().to_string_lossy().into_owned().into())))
}

/// For ending what they have left running, which takes no record.
pub fn ids(storage: &Path, parent: &str) -> Result<Vec<AgentId>> {
    ids_in(&storage.join(parent_key(parent)))?.collect()
}

/// Visits the agents whose id has this start. Returns a warning for each record that cannot be read.
fn each_in(parent: &Path, id_start: &str, mut visit: impl FnMut(Agent) -> Result<()>) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for id in ids_in(parent)?.filter(|id| id.as_ref().map_or(true, |id| id.starts_with(id_start))) {
        let folder = parent.join(id?);
        match read_record(&folder) {
            Ok(agent) => agent.into_iter().try_for_each(&mut visit)?,
            Err(error) => warnings.push(format!("Skipped {}: {error:#}.", folder.join(RECORD).display())),
        }
    }
    Ok(warnings)
}

fn remove_if_empty(folder: &Path) -> Result<()> {
    match files::absent_is_fine(std::fs::remove_dir(folder)) {
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
        other => other.map(drop).with_context(|| format!("Cannot remove {}", folder.display())),
    }
}

/// A batch may have more items than memory should hold; `Batch` reads them one at a time.
impl Stored {
    /// Of a batch, only the items that are outstanding.
    pub fn of_parent(storage: &Path, parent: &str) -> Result<Stored> {
        Stored::of_parent_with(storage, parent, |_| {})
    }

    /// Reads as `of_parent` does, and shows `left_out` the items that it skips.
    pub fn of_parent_with(storage: &Path, parent: &str, left_out: impl FnMut(&Agent)) -> Result<Stored> {
        Stored::read([storage.join(parent_key(parent))], left_out)
    }

    /// Without the items of batches.
    pub fn of_all(storage: &Path) -> Result<Stored> {
        Stored::read(subfolders(storage)?.into_iter().filter(|parent| !is_batch(parent)), |_| {})
    }

    fn read(parents: impl IntoIterator<Item = PathBuf>, mut left_out: impl FnMut(&Agent)) -> Result<Stored> {
        let Stored { mut agents, mut warnings } = Stored::default();
        for parent in parents {
            warnings.extend(each_in(&parent, "", |agent| {
                if agent.item.is_none() || agent.is_outstanding() {
                    agents.push(agent);
                } else {
                    left_out(&agent);
                }
                Ok(())
            })?);
        }
        agents.sort_by_key(|agent| agent.runs[0].queued_at);
        Ok(Stored { agents, warnings })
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
