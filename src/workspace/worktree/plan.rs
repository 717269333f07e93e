//! Decides on a worktree, and changes nothing.

use super::include::Wanted;
use super::{place, trash};
use crate::model::{PlanNote, WorktreeFrom, WorktreePlan};
use crate::os::job::Job;
use crate::workspace::git::{Git, snapshot};
use crate::workspace::{branch, disk};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

/// `label` tells the agent's branch from others. The notes are for the receipt.
pub fn plan(
    cwd: &Path,
    label: &str,
    from: WorktreeFrom,
    has_setup: bool,
    job: &Job,
) -> Result<(WorktreePlan, Vec<PlanNote>)> {
    let repository = Git::discover(cwd, "--show-toplevel", job)
        .context("A worktree needs a git repository. Run `git init` and commit, or do without a worktree")?;
    let git = Git::of_checkout(&repository, job);
    ensure!(
        git.is_checkout(),
        "A worktree needs the repository's .git in {}, and core.worktree has put it elsewhere. Do without a worktree",
        repository.display()
    );
    let status = snapshot::status(&git)?;
    let head = status
        .head
        .context("A worktree needs a commit, and this repository has none. Commit, or do without a worktree")?;
    let mut branch = format!("offshoot/{}", label.replace('/', "-"));
    if git.commit_of("refs/heads/offshoot")?.is_some() {
        branch = branch::without_folder(&branch);
    }

    let mut notes = vec![PlanNote::Branch { branch: branch.clone(), from }];
    if status.is_dirty && from == WorktreeFrom::Head {
        notes.push(PlanNote::UncommittedBehind);
    }
    let behind = left_behind(&repository, &status.ignored)?;
    if !behind.is_empty() && !has_setup {
        notes.push(PlanNote::IgnoredBehind(behind));
    }
    let subfolder = Git::discover(cwd, "--show-prefix", job)?;
    let subjects = git.text(&["log", "--no-merges", "--no-show-signature", "--max-count=5", "--format=%s"])?;
    let recent_subjects = subjects.lines().map(|subject| crate::wording::text::one_line(subject, 100)).collect();
    let place = place::choose(&repository);
    let name = folder_name(label);
    let folder = Some(place.as_ref().map_or(name.clone(), |place| place::free_name(place, &name)));
    let on_top_of = None;
    let reached_as = git.linked_path();
    let plan = WorktreePlan {
        repository,
        reached_as,
        subfolder,
        branch,
        place,
        folder,
        head,
        from,
        on_top_of,
        recent_subjects,
    };
    Ok((plan, notes))
}

/// One that Docker Compose takes as a project's name, and that is not taken for the trash.
fn folder_name(label: &str) -> String {
    let words = label.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-").to_lowercase();
    if name.starts_with(trash::PREFIX) { format!("agent-{name}") } else { name }
}

/// The ignored folders and `.env` files that the worktree will lack, those nearest the top first.
fn left_behind(repository: &Path, ignored: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let wanted = Wanted::read(repository, &[])?;
    let is_missed = |path: &PathBuf| {
        let is_folder = repository.join(path).is_dir();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        (is_folder && name != "__pycache__" || name.starts_with(".env")) && !wanted.has(path, is_folder)
    };
    let mut behind: Vec<_> = ignored.iter().map(|path| disk::label(Path::new(""), path)).filter(is_missed).collect();
    behind.sort_by_key(|path| path.iter().count());
    Ok(behind)
}

/// Takes what the worktree copies all the same out of the note on what it lacks.
pub fn leave_out_copies(notes: &mut Vec<PlanNote>, repository: &Path, copy: &[String]) -> Result<()> {
    let wanted = Wanted::read(repository, copy)?;
    notes.retain_mut(|note| {
        let PlanNote::IgnoredBehind(paths) = note else { return true };
        paths.retain(|path| !wanted.has(path, repository.join(path).is_dir()));
        !paths.is_empty()
    });
    Ok(())
}

#[test]
fn a_folder_has_a_plain_name() {
    let names = ["Fix/Cart_2-3f9a1c", "_名前-3f9a1c", "trash-3f9a1c"].map(folder_name);
    assert_eq!(names, ["fix-cart-2-3f9a1c", "3f9a1c", "agent-trash-3f9a1c"]);
}
