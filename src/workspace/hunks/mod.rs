//! Leaves some lines of a change out. They are taken back in the agent's worktree, as by an edit of the user's, so the
//! check, every landing and the agent all see the same files. The caller has the agent to itself.

mod cut;

use super::capture::diff::Present;
use super::disk;
use crate::model::{Agent, Commits, new_id};
use crate::os::files;
use crate::protocol::{LeftOutLines, LineChoice};
use crate::store::review::CUTS;
use crate::wording::text;
use anyhow::{Context, Result, ensure};
use cut::{Cut, Versions};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

const SHOWN_BYTES: usize = 200;
const OUT_OF_DATE: &str = "That line has changed since this diff was read. Look again";

#[derive(Serialize, Deserialize)]
struct Stored {
    id: String,
    path: String,
    /// The commits that the changes started from. Later changes of the agent start from others.
    starts: Commits,
    cut: Cut,
}

fn read(agent: &Agent) -> Result<Vec<Stored>> {
    let file = agent.folder.join(CUTS);
    let Some(json) = files::absent_is_fine(fs::read(&file))? else { return Ok(Vec::new()) };
    serde_json::from_slice(&json).with_context(|| format!("{} is damaged. Delete it", file.display()))
}

fn save(agent: &Agent, all: &[Stored]) -> Result<()> {
    files::write(&agent.folder.join(CUTS), &serde_json::to_vec(all)?)
}

/// What has been left out of these changes, and can be put back.
pub fn left_out(present: &Present) -> Result<Vec<LeftOutLines>> {
    let shown = |lines: &[Vec<u8>]| {
        lines.iter().map(|line| text::one_line(&String::from_utf8_lossy(line), SHOWN_BYTES)).collect()
    };
    let current = read(&present.workspace.agent)?.into_iter().filter(|one| one.starts == present.set.starts);
    let lines = current.map(|Stored { id, path, cut, .. }| LeftOutLines {
        id,
        path,
        number: cut.at as u64 + 1,
        added: shown(&cut.taken),
        removed: shown(&cut.restored),
    });
    Ok(lines.collect())
}

/// `present` is the diff in which the user has chosen the line.
pub fn leave_out(present: &Present, choice: &LineChoice) -> Result<()> {
    let (changed, _) = present.files(u64::MAX)?;
    let file = changed.iter().find(|file| file.path == choice.path).context(OUT_OF_DATE)?;
    let position = |lines: &[_]| lines.iter().position(|line| *line == choice.line);
    let found = file.hunks.iter().find_map(|hunk| Some((&hunk.lines, position(&hunk.lines)?)));
    let (lines, index) = found.context(OUT_OF_DATE)?;
    let chosen = if choice.is_whole_hunk { cut::hunk_around(lines, index) } else { index..index + 1 };

    let agent = &present.workspace.agent;
    let target = plain_file(agent, &file.path)?;
    let holding = present.set.pairs.iter().rfind(|(repository, _)| Path::new(&file.path).starts_with(repository));
    let (repository, pair) = holding.context(OUT_OF_DATE)?;
    let git = present.git_at(repository)?;
    let blob = |commit: &str, path: &str| {
        let inside = path[repository.as_os_str().len()..].trim_start_matches('/');
        git.bytes(&["cat-file", "blob", &format!("{commit}:{inside}")])
    };
    let old = match file.removed {
        0 => Vec::new(),
        _ => blob(&pair.base, file.renamed_from.as_ref().unwrap_or(&file.path))?,
    };
    let versions = Versions { old: &old, new: &blob(&pair.tip, &file.path)?, on_disk: &fs::read(&target)? };
    let made = Cut::make(&versions, lines, chosen);
    let (cut, edited) = made.context("Git filters this file, so its lines on disk are other ones. Edit it instead")?;
    ensure!(!edited.is_empty(), "That is all of this file. To leave it out, move to its name");

    let mut all = read(agent)?;
    all.retain(|one| one.starts == present.set.starts);
    all.push(Stored { id: new_id(), path: file.path.clone(), starts: present.set.starts.clone(), cut });
    // The lines are stored first, so that no failure loses them.
    save(agent, &all)?;
    replace(&target, &edited)
}

pub fn put_back(agent: &Agent, id: &str) -> Result<()> {
    let mut all = read(agent)?;
    let index = all.iter().position(|one| one.id == id).context("Those lines are back already")?;
    let Stored { path, cut, .. } = all.remove(index);
    let target = plain_file(agent, &path)?;
    let reversed = cut.reverse(&fs::read(&target)?);
    let content = reversed
        .context("The lines around them have changed. Put back what you left out there later, or edit the file")?;
    replace(&target, &content)?;
    save(agent, &all)
}

/// A link could lead out of the worktree.
fn plain_file(agent: &Agent, path: &str) -> Result<PathBuf> {
    let worktree = agent.worktree_path();
    let file = worktree.join(path);
    let is_plain = disk::blocked_parent(&worktree, Path::new(path))?.is_none()
        && disk::look(&file)?.is_some_and(|found| found.is_file());
    ensure!(is_plain, "{} is deleted, or no plain file. Leave it out as a whole", text::plain_line(path));
    Ok(file)
}

fn replace(file: &Path, content: &[u8]) -> Result<()> {
    let permissions = file.metadata()?.permissions();
    files::write(file, content)?;
    Ok(fs::set_permissions(file, permissions)?)
}
