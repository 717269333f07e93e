//! A new worktree for one check, or for the hooks of one landing. It is never used twice, and its path is new too, so
//! that no cache which goes by the path carries anything over.

use super::shell::{Ran, Shell};
use super::storage::{self, ChecksFolder};
use crate::confine::Scope;
use crate::model::{Agent, Check, Millis, Staged, WorkspaceNote, derived_id, new_id};
use crate::os::files;
use crate::os::job::{Job, try_lock};
use crate::wording::check;
use crate::workspace::disk;
use crate::workspace::git::{Git, TOP};
use crate::workspace::worktree::teardown::{self, Teardown};
use crate::workspace::worktree::{Worktree, git_folder, make, place};
use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

const BRANCH: &str = "offshoot-check";

/// All that it takes to remove a place. It is stored while the place exists, beside a lock that its maker holds.
#[derive(Serialize, Deserialize)]
struct Note {
    id: String,
    path: PathBuf,
    checkout: PathBuf,
    repositories: Vec<PathBuf>,
    /// Marks the processes of its commands.
    marker: String,
    teardown: Option<Teardown>,
}

pub struct Place<'a> {
    pub worktree: Worktree,
    /// What it lacks of the user's files.
    pub lacks: Vec<WorkspaceNote>,
    agent: &'a Agent,
    shell: &'a dyn Shell,
}

/// What was done in a place, and how its teardown failed, if it did.
pub struct Visit<T> {
    pub result: T,
    pub teardown_failure: Option<Check>,
}

/// Makes a place with the files staged on their base, calls `work`, and removes the place whatever has happened.
pub fn visit<T>(
    folder: &ChecksFolder,
    user: &Git,
    agent: &Agent,
    staged: &Staged,
    shell: &dyn Shell,
    work: impl FnOnce(&Place) -> Result<T>,
) -> Result<Visit<T>> {
    remove_abandoned(folder, &user.job, &|marker| shell.end(marker))?;
    let id = new_id();
    let name = format!("check-{}", &id[..6]);
    let plan = agent.spec.worktree.as_ref().context("It has no worktree")?;
    let note = Note {
        path: place::new_path(plan, &name).unwrap_or_else(|| folder.0.join(&name)),
        checkout: user.folder.clone(),
        repositories: staged.files.keys().cloned().collect(),
        marker: user.job.marker().to_owned(),
        teardown: Teardown::of(&agent.spec),
        id,
    };
    let file = folder.places().join(&note.id).with_extension("json");
    files::create_folder(&folder.places())?;
    let _lock = user.job.lock(&file.with_extension("lock"))?;
    files::write(&file, &serde_json::to_vec(&note)?)?;

    let scope = Scope::wanted(&agent.spec, &note.path);
    let worktree = Worktree { copy: agent.spec.copy.clone(), scope, ..note.worktree(folder, user) };
    let result = fill(&worktree, staged).and_then(|lacks| work(&Place { worktree, lacks, agent, shell }));
    let removed =
        note.remove(folder, &user.job, &|marker| shell.end(marker)).and_then(|failure| forget(&file, failure));
    Ok(Visit { result: result?, teardown_failure: removed? })
}

fn fill(worktree: &Worktree, staged: &Staged) -> Result<Vec<WorkspaceNote>> {
    let made = make::make(worktree, &staged.files)?;
    if let Some((path, error)) = made.lacks.first() {
        bail!("The submodule {} cannot be checked out: {error}", path.display());
    }
    for (path, base) in &staged.base {
        if staged.files.get(path).is_some_and(|files| files != base) {
            worktree.git_at(path).bytes(&["update-ref", "HEAD", base])?;
        }
    }
    Ok(made.notes)
}

impl Place<'_> {
    /// Returns the set-up's failure.
    pub fn set_up(&self) -> Result<Option<Ran>> {
        let Some(line) = &self.agent.spec.setup else { return Ok(None) };
        let ran = self.shell.set_up(line, self.agent, &self.worktree)?;
        Ok((!ran.check.passed).then_some(ran))
    }

    pub fn check(&self) -> Result<Ran> {
        self.shell.check(self.check_line()?, self.agent, &self.worktree)
    }

    /// Files that cannot be set up have failed the check.
    pub fn set_up_and_check(&self) -> Result<Ran> {
        let Some(Ran { check: failed, output }) = self.set_up()? else { return self.check() };
        let told = |output: &str| check::failure("set-up", &failed.command, failed.exit_code, output);
        let check = Check { command: self.check_line()?.into(), output: told(&failed.output), ..failed.clone() };
        Ok(Ran { check, output: format!("{output}\n{}", told("")) })
    }

    fn check_line(&self) -> Result<&str> {
        self.agent.spec.check.as_deref().context("It has no check")
    }
}

impl Note {
    fn worktree(&self, folder: &ChecksFolder, user: &Git) -> Worktree {
        Worktree {
            id: self.id.clone(),
            path: self.path.clone(),
            owner_folder: folder.0.clone(),
            branch: BRANCH.into(),
            user: user.clone(),
            copy: Vec::new(),
            scope: None,
        }
    }

    /// Returns the teardown's failure. The teardown comes first, since it may stop what the set-up has started.
    fn remove(&self, folder: &ChecksFolder, job: &Job, end_processes: &dyn Fn(&str)) -> Result<Option<Check>> {
        let worktree = self.worktree(folder, &Git::of_checkout(&self.checkout, job));
        let failure = teardown::before_removal(&worktree, self.teardown.as_ref());
        end_processes(&self.marker);
        let failure = failure?;
        disk::remove_folder(&worktree.path)?;
        place::tidy(&worktree.path)?;
        for path in self.repositories.iter().filter(|path| worktree.user.at(path).is_checkout()) {
            git_folder::remove(&worktree, path)?;
        }
        Ok(failure)
    }
}

/// Deletes a place's note and lock, and passes on its teardown's failure.
fn forget(note: &Path, failure: Option<Check>) -> Result<Option<Check>> {
    files::absent_is_fine(fs::remove_file(note))?;
    files::absent_is_fine(fs::remove_file(note.with_extension("lock")))?;
    Ok(failure)
}

/// Removes the places that a crash has left, and returns the failures of their teardowns.
fn remove_abandoned(folder: &ChecksFolder, job: &Job, end_processes: &dyn Fn(&str)) -> Result<Vec<Check>> {
    let mut failures = Vec::new();
    for file in storage::entries(&folder.places())? {
        if file.extension().is_none_or(|end| end != "json") {
            continue;
        }
        let Some(_lock) = try_lock(&file.with_extension("lock"), File::try_lock)? else { continue };
        let mut failure = None;
        // Its maker may have removed it just now.
        if let Some(json) = files::absent_is_fine(fs::read(&file))? {
            let note: Note = serde_json::from_slice(&json).with_context(|| format!("Delete {}", file.display()))?;
            failure = note.remove(folder, job, end_processes)?;
        }
        failures.extend(forget(&file, failure)?);
    }
    Ok(failures)
}

/// Format 3 kept one worktree for all checks. It goes like any abandoned place.
fn remove_scratch_of_format_3(folder: &ChecksFolder, storage: &Path) -> Result<Option<Check>> {
    #[derive(Deserialize)]
    struct Scratch {
        checkout: PathBuf,
        teardown: Option<Teardown>,
    }
    let file = folder.0.join("scratch.json");
    disk::remove_folder(&folder.0.join("passed"))?;
    let Some(json) = files::absent_is_fine(fs::read(&file))? else { return Ok(None) };
    let Scratch { checkout, teardown } = serde_json::from_slice(&json)?;
    let user = Git::of_checkout(&checkout, &Job::default());
    let turn = user.is_checkout().then(|| crate::workspace::turn::try_take(&user)).transpose()?;
    if turn.as_ref().is_some_and(Option::is_none) {
        return Ok(None);
    }
    let id = derived_id(&[&storage.to_string_lossy(), &checkout.to_string_lossy()]);
    let path = folder.0.join(format!("check-{}", &id[..6]));
    let note = Note { id, path, checkout, repositories: vec![TOP.into()], marker: String::new(), teardown };
    forget(&file, note.remove(folder, &user.job, &|_| {})?)
}

/// Removes abandoned places, and verdicts that are older than `days`. Their processes end with their supervisor's.
pub fn tidy(storage: &Path, days: f64, now: Millis) -> Result<()> {
    let mut failures = Vec::new();
    for folder in ChecksFolder::all(storage)? {
        failures.extend(remove_scratch_of_format_3(&folder, storage)?);
        failures.extend(remove_abandoned(&folder, &Job::default(), &|_| {})?);
        folder.forget_verdicts_older_than(days, now)?;
    }
    match failures.first() {
        Some(failed) => bail!(check::failure("teardown", &failed.command, failed.exit_code, &failed.output)),
        None => Ok(()),
    }
}
