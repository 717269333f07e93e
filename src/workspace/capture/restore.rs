//! Puts a worktree back as it was before a check, so that nothing a check does counts as the agent's work.

use super::{hidden, ignored};
use crate::model::{BeforeCheck, KEPT};
use crate::os::{files, wall_clock};
use crate::workspace::copies::Copies;
use crate::workspace::git::TOP;
use crate::workspace::git::snapshot::{self, Status};
use crate::workspace::git::trees::{self, Delta};
use crate::workspace::{Workspace, disk};
use anyhow::{Context, Result};
use std::path::Path;

pub fn before_check(workspace: &mut Workspace) -> Result<()> {
    let (mut before, mut ignored) = (crate::model::ByRepository::new(), Vec::new());
    for path in workspace.record.starts.keys().filter(|path| workspace.worktree.git_at(path).is_checkout()) {
        let git = workspace.worktree.git_at(path);
        let status = snapshot::status(&git)?;
        let files = status.commit(&git, "Before the check")?;
        ignored.extend(status.ignored.iter().map(|inner| path.join(inner)));
        before.insert(
            path.clone(),
            BeforeCheck { head: status.head.unwrap_or(files.clone()), branch: status.branch, files },
        );
    }
    ignored::copy_aside(workspace, &ignored)?;
    workspace.record.before_check = Some(before);
    workspace.record.check_times.push((wall_clock(), u64::MAX));
    workspace.save()
}

/// Edits for which `stays` is true are left as they are. What is taken out goes to the agent's kept files, since the
/// user may have written it meanwhile. It does not save.
pub fn after_check(workspace: &mut Workspace, stays: impl Fn(&Path, &Delta) -> Result<bool>) -> Result<()> {
    let Some(before) = workspace.record.before_check.clone() else { return Ok(()) };
    let mut wrote = Vec::new();
    for (path, before) in &before {
        let git = workspace.worktree.git_at(path);
        files::create_folder(&git.folder)?;
        files::absent_is_fine(std::fs::remove_file(git.git_folder.join("index.lock")))?;
        hidden::reveal_in(&git)?;
        let status = snapshot::status(&git)?;
        let has_moved = (status.head.as_ref(), &status.branch) != (Some(&before.head), &before.branch);
        let stays = |delta: &Delta| Ok(!has_moved && stays(path, delta)?);
        let mut deltas = put_back(workspace, path, &before.files, &status, stays)?;
        // The rules that the check added may have hidden more.
        if deltas.iter().any(|delta| delta.path.ends_with(".gitignore")) {
            deltas.extend(put_back(workspace, path, &before.files, &snapshot::status(&git)?, stays)?);
        }
        if has_moved {
            match before.branch.as_ref().map(|branch| format!("refs/heads/{branch}")) {
                Some(branch) => git.bytes(&["symbolic-ref", "HEAD", &branch])?,
                None => git.bytes(&["update-ref", "--no-deref", "HEAD", &before.head])?,
            };
            git.bytes(&["update-ref", "HEAD", &before.head])?;
        }
        if (has_moved || !deltas.is_empty()) && before.files == before.head {
            git.load_index("HEAD")?;
        } else if has_moved {
            git.reset_index()?;
        }
        wrote.extend(deltas.iter().map(|delta| disk::label(Path::new(TOP), &path.join(&delta.path))));
    }
    let record = &mut workspace.record;
    (record.before_check, record.check_wrote) = (None, wrote);
    record.check_times.last_mut().into_iter().for_each(|(_, end)| *end = wall_clock());
    ignored::put_back(workspace)
}

/// Makes the files of the repository at `path` those of the commit `files` again, and returns what differed.
fn put_back(
    workspace: &Workspace,
    path: &Path,
    files: &str,
    status: &Status,
    stays: impl Fn(&Delta) -> Result<bool>,
) -> Result<Vec<Delta>> {
    let (git, mut deltas) = (workspace.worktree.git_at(path), Vec::new());
    for delta in trees::deltas(&git, files, &status.commit(&git, "After the check")?)? {
        if !delta.is_submodule() && !stays(&delta)? {
            deltas.push(delta);
        }
    }
    for delta in deltas.iter().filter(|delta| delta.new.is_some()) {
        let kept = workspace.agent.folder.join(KEPT).join("check").join(path).join(&delta.path);
        disk::move_over(&git.folder.join(&delta.path), &kept)
            .with_context(|| format!("Cannot keep {}", delta.path.display()))?;
    }
    let earlier = || deltas.iter().filter_map(|delta| Some((delta.path.as_path(), delta.old.as_ref()?)));
    trees::check_out(&git, &git.folder, earlier())?;
    for (file, entry) in earlier() {
        Copies::of_work(workspace).restore(&disk::label(path, file), entry, &git.folder.join(file))?;
    }
    Ok(deltas)
}
