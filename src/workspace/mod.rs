//! An agent's own git worktree and branch. One that holds work is never removed.

use crate::model::{Agent, Worktree};
use crate::os::files;
use crate::os::sweep::MARKER;
use crate::store::WORKTREE_BASE;
use crate::wording::text;
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

fn git(folder: &Path, args: &[&str]) -> Result<String> {
    run_git(&mut Command::new("git"), folder, args)
}

fn run_git(command: &mut Command, folder: &Path, args: &[&str]) -> Result<String> {
    // Inside a git hook these name the hook's repository, whatever the folder.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(name);
    }
    // The user's settings must not hide files from the checks that decide on a removal.
    command
        .args(["-c", "color.ui=never", "-c", "status.showUntrackedFiles=normal", "--no-optional-locks", "-C"])
        .arg(folder)
        .args(args)
        .stdin(Stdio::null());
    let output = command.output().context("Cannot run git; install it")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "git failed in {}: {}", folder.display(), text::one_line(&complaint, 1000));
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

/// Git's own locks fail rather than wait, so changes to one repository take turns, across all supervisors.
fn take_turn(repository: &Path) -> Result<File> {
    let path = repository.join(git(repository, &["rev-parse", "--git-common-dir"])?).join("offshoot.lock");
    let lock = File::create(&path).and_then(|file| file.lock().map(|()| file));
    lock.with_context(|| format!("Cannot lock {}", path.display()))
}

/// Looks without changing anything. Also tells whether uncommitted changes stay behind.
pub fn plan(cwd: &Path, name: &str, short_id: &str) -> Result<(Worktree, bool)> {
    let repository = git(cwd, &["rev-parse", "--show-toplevel"])
        .context("A worktree needs a git repository. Run `git init` and commit, or spawn without worktree")?;
    let head = git(cwd, &["rev-parse", "--verify", "HEAD"])
        .context("A worktree needs a commit, and this repository has none. Commit, or spawn without worktree")?;
    let worktree = Worktree {
        repository: repository.into(),
        subfolder: git(cwd, &["rev-parse", "--show-prefix"])?.into(),
        branch: format!("offshoot/{}-{short_id}", name.replace('/', "-")),
        head,
    };
    Ok((worktree, !git(cwd, &["status", "--porcelain"])?.is_empty()))
}

fn branch_tip(worktree: &Worktree) -> Option<String> {
    git(&worktree.repository, &["rev-parse", "--verify", &format!("refs/heads/{}", worktree.branch)]).ok()
}

/// Makes the worktree, unless it is there.
pub fn open(agent: &Agent, worktree: &Worktree) -> Result<()> {
    let (path, repository, base_file) = (agent.worktree_path(), &worktree.repository, agent.folder.join(WORKTREE_BASE));
    if !path.join(".git").exists() {
        let _turn = take_turn(repository)?;
        if branch_tip(worktree).is_none() {
            // A branch that is gone was unchanged or has been merged, so the agent goes on from today's HEAD.
            let base =
                if base_file.exists() { git(repository, &["rev-parse", "HEAD"])? } else { worktree.head.clone() };
            files::write(&base_file, base.as_bytes())?;
            git(repository, &["branch", &worktree.branch, &base])?;
        }
        // --force takes over the registration of a worktree whose folder was deleted by hand.
        let add = ["worktree", "add", "--force", &path.to_string_lossy(), &worktree.branch];
        // With the marker, a stop reaches a checkout's hooks and filters.
        run_git(Command::new("git").env(MARKER, &agent.id), repository, &add)?;
    }
    files::create_folder(&agent.working_folder())
}

/// Commits what the run left, or removes a worktree without work. Returns a note for the result.
pub fn close(agent: &Agent, worktree: &Worktree) -> Result<Option<String>> {
    let (path, repository) = (agent.worktree_path(), &worktree.repository);
    if !path.join(".git").exists() {
        return Ok(None);
    }
    let _turn = take_turn(repository)?;
    let base = std::fs::read_to_string(agent.folder.join(WORKTREE_BASE))?;
    git(&path, &["add", "--all"])?;
    if !git(&path, &["diff", "--cached", "--name-only"])?.is_empty() {
        let nameless = git(&path, &["config", "user.email"]).is_err();
        let identity =
            if nameless { &["-c", "user.name=Offshoot", "-c", "user.email=offshoot@localhost"][..] } else { &[] };
        let subject = format!("Work of agent {}", agent.name);
        let commit = ["-c", "core.hooksPath=/dev/null", "commit", "--no-gpg-sign", "--message", &subject];
        git(&path, &[identity, &commit].concat())?;
    }
    let head = git(&path, &["rev-parse", "HEAD"])?;
    let tip = branch_tip(worktree);
    let place = format!("Worktree: {}\nBranch: {}", path.display(), worktree.branch);
    if head != base || tip.as_ref().is_some_and(|tip| *tip != base) {
        // The agent may have left its branch; then its work is where it stands.
        let work = if head == base || tip.as_ref() == Some(&head) { &worktree.branch } else { &head };
        let stat = git(&path, &["diff", "--stat=100", "--stat-count=20", &base, work, "--"])?;
        let merge = text::shell_line(["git", "-C", &repository.to_string_lossy(), "merge", work]);
        return Ok(Some(format!("{place}\n{stat}\nBring it in with: {merge}")));
    }
    if !git(&path, &["status", "--porcelain", "--ignored"])?.is_empty() {
        return Ok(Some(format!("{place}\nIt has no commits, and is kept for the files in it that git ignores.")));
    }
    git(repository, &["worktree", "remove", &path.to_string_lossy()])?;
    if tip.is_some() {
        git(repository, &["branch", "-D", &worktree.branch])?;
    }
    Ok(Some("It changed nothing, so its worktree and branch were removed.".into()))
}
