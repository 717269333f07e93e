//! A new worktree for one check, or for the hooks of one landing. It is never used twice, and its path is new too, so
//! that no cache which goes by the path carries anything over.

use super::shell::{Ran, Shell};
use super::storage::{self, ChecksFolder};
use crate::confine::Scope;
use crate::model::{Agent, Check, Millis, Staged, WorkspaceNote, derived_id, new_id};
use crate::os::files;
use crate::os::job::{Job, try_lock};
use crate::wording::check;
use crate::workspace::copies::OtherBytes;
use crate::workspace::disk;
use crate::workspace::git::{self, Git, TOP};
use crate::workspace::worktree::teardown::{self, Teardown};
use crate::workspace::worktree::{Worktree, git_folder, make, place, trash};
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
    #[serde(default)]
    scope: Option<Scope>,
}

/// The files of a place that is closed: its teardown has run, its processes have ended, and it has been renamed.
/// Deleting them is slow, and no verdict needs to wait for that.
struct Trash {
    folder: PathBuf,
    /// It stays until the files are gone, so that a crash or an error leaves none for good.
    note: PathBuf,
    _lock: File,
}

/// The places that a crash had left.
#[derive(Default)]
struct Abandoned {
    trash: Vec<Trash>,
    teardown_failures: Vec<Check>,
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

/// What a place is filled with.
pub struct Contents<'a> {
    pub staged: &'a Staged,
    pub other_bytes: Vec<OtherBytes>,
    /// What git ignores in the checkout, if that has been read already.
    pub ignored: Option<Vec<PathBuf>>,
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
    visit_with(folder, user, agent, Contents { staged, other_bytes: Vec::new(), ignored: None }, shell, work)
}

pub fn visit_with<T>(
    folder: &ChecksFolder,
    user: &Git,
    agent: &Agent,
    contents: Contents,
    shell: &dyn Shell,
    work: impl FnOnce(&Place) -> Result<T>,
) -> Result<Visit<T>> {
    let end_processes = |marker: &str| shell.end(marker);
    close_abandoned(folder, &user.job, &end_processes)?.trash.into_iter().for_each(|trash| trash.delete_later(shell));
    let id = new_id();
    let name = format!("check-{}", &id[..6]);
    let plan = agent.spec.worktree.as_ref().context("It has no worktree")?;
    let path = place::new_path(plan, &name).unwrap_or_else(|| folder.0.join(&name));
    let note = Note {
        scope: Scope::wanted(&agent.spec, &path),
        path,
        checkout: user.folder.clone(),
        repositories: contents.staged.files.keys().cloned().collect(),
        marker: user.job.marker().to_owned(),
        teardown: Teardown::of(&agent.spec),
        id,
    };
    let file = folder.places().join(&note.id).with_extension("json");
    files::create_folder(&folder.places())?;
    let lock = user.job.lock(&file.with_extension("lock"))?;
    files::write(&file, &serde_json::to_vec(&note)?)?;

    let worktree = Worktree { copy: agent.spec.copy.clone(), ..note.worktree(folder, user) };
    let result = fill(&worktree, contents).and_then(|lacks| work(&Place { worktree, lacks, agent, shell }));
    let closed = note.close(folder, &user.job, &end_processes);
    if closed.is_ok() {
        Trash { folder: note.trash_path(), note: file, _lock: lock }.delete_later(shell);
    }
    Ok(Visit { result: result?, teardown_failure: closed? })
}

fn fill(worktree: &Worktree, Contents { staged, other_bytes, ignored }: Contents) -> Result<Vec<WorkspaceNote>> {
    let made = make::make(worktree, &staged.files, ignored)?;
    if let Some((path, error)) = made.lacks.first() {
        bail!("The submodule {} cannot be checked out: {error}", path.display());
    }
    for (path, base) in &staged.base {
        if staged.files.get(path).is_some_and(|files| files != base) {
            worktree.git_at(path).bytes(&["update-ref", "HEAD", base])?;
        }
    }
    write_other_bytes(worktree, other_bytes)?;
    Ok(made.notes)
}

/// Puts the agents' bytes in place of those that git has checked out.
fn write_other_bytes(worktree: &Worktree, mut all: Vec<OtherBytes>) -> Result<()> {
    // A sparse checkout may have left a file out.
    all.retain(|file| worktree.path.join(&file.repository).join(&file.path).is_file());
    for files in all.chunk_by(|one, next| one.repository == next.repository) {
        let git = worktree.git_at(&files[0].repository);
        for file in files {
            fs::write(git.folder.join(&file.path), &file.bytes)?;
        }
        // Git would take a file of another size for edited.
        git.feed(&["update-index", "-z", "--stdin"], &git::path_list(files.iter().map(|file| &file.path)))?;
    }
    Ok(())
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
            scope: self.scope.clone(),
        }
    }

    fn trash_path(&self) -> PathBuf {
        self.path.with_file_name(format!("{}check-{}", trash::PREFIX, self.id))
    }

    /// Returns the teardown's failure. The teardown comes first, since it may stop what the set-up has started.
    fn close(&self, folder: &ChecksFolder, job: &Job, end_processes: &dyn Fn(&str)) -> Result<Option<Check>> {
        let worktree = self.worktree(folder, &Git::of_checkout(&self.checkout, job));
        let mut failure = None;
        // After the rename, the marker may be on the processes of its job's next check.
        if !self.trash_path().exists() {
            let torn_down = teardown::before_removal(&worktree, self.teardown.as_ref());
            end_processes(&self.marker);
            failure = torn_down?;
            files::absent_is_fine(fs::rename(&self.path, self.trash_path()))
                .with_context(|| format!("Cannot remove {}", self.path.display()))?;
        }
        for path in self.repositories.iter().filter(|path| worktree.user.at(path).is_checkout()) {
            git_folder::remove(&worktree, path)?;
        }
        Ok(failure)
    }
}

impl Trash {
    fn delete(self) -> Result<()> {
        disk::remove_folder(&self.folder)?;
        place::tidy(&self.folder)?;
        forget(&self.note)
    }

    /// After an error, each later check tries again, and `tidy` reports it.
    fn delete_later(self, shell: &dyn Shell) {
        shell.afterwards(Box::new(|| {
            if let Err(error) = self.delete() {
                tracing::warn!(error = format!("{error:#}"), "the files of a check could not be deleted");
            }
        }));
    }
}

/// Deletes a place's note and lock.
fn forget(note: &Path) -> Result<()> {
    files::absent_is_fine(fs::remove_file(note))?;
    files::absent_is_fine(fs::remove_file(note.with_extension("lock")))?;
    Ok(())
}

fn close_abandoned(folder: &ChecksFolder, job: &Job, end_processes: &dyn Fn(&str)) -> Result<Abandoned> {
    let mut abandoned = Abandoned::default();
    for file in storage::entries(&folder.places())? {
        if file.extension().is_none_or(|end| end != "json") {
            continue;
        }
        let Some(lock) = try_lock(&file.with_extension("lock"), File::try_lock)? else { continue };
        // Its maker may have removed it just now.
        let Some(json) = files::absent_is_fine(fs::read(&file))? else {
            forget(&file)?;
            continue;
        };
        let note: Note = serde_json::from_slice(&json).with_context(|| format!("Delete {}", file.display()))?;
        abandoned.teardown_failures.extend(note.close(folder, job, end_processes)?);
        abandoned.trash.push(Trash { folder: note.trash_path(), note: file, _lock: lock });
    }
    Ok(abandoned)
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
    let note =
        Note { id, path, checkout, repositories: vec![TOP.into()], marker: String::new(), teardown, scope: None };
    let failure = note.close(folder, &user.job, &|_| {})?;
    disk::remove_folder(&note.trash_path())?;
    forget(&file)?;
    Ok(failure)
}

/// Removes abandoned places, and verdicts that are older than `days`. Their processes end with their supervisor's.
pub fn tidy(storage: &Path, days: f64, now: Millis) -> Result<()> {
    let mut failures = Vec::new();
    for folder in ChecksFolder::all(storage)? {
        failures.extend(remove_scratch_of_format_3(&folder, storage)?);
        let abandoned = close_abandoned(&folder, &Job::default(), &|_| {})?;
        failures.extend(abandoned.teardown_failures);
        abandoned.trash.into_iter().try_for_each(Trash::delete)?;
        folder.forget_verdicts_older_than(days, now)?;
    }
    match failures.first() {
        Some(failed) => bail!(check::failure("teardown", &failed.command, failed.exit_code, &failed.output)),
        None => Ok(()),
    }
}
