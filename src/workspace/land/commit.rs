//! Commits as a target. They are the user's: with their identity, signature and hooks. The hooks run in the scratch
//! worktree, where the files are just those of the commit, and where one that refuses has changed nothing.

use super::candidate;
use super::gate::Gate;
use super::staging::Direction;
use crate::model::{Agent, CommitId, Commits, Obstacle, Pair, Target};
use crate::os::files;
use crate::wording::check;
use crate::workspace::git::{Git, Settings, TOP, checkout, snapshot, trees};
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};

const HOOKS: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];

/// Refuses before any check is paid for.
pub fn check_possible(user: &Git, target: &Target) -> Result<()> {
    if let Some(operation) = checkout::open_operation(user)? {
        bail!("You have a `git {operation}` open. Finish or abort it first");
    }
    for role in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
        user.bytes(&["var", role]).context("Git does not know who you are. Set user.name and user.email")?;
    }
    match target {
        Target::Branch(name) => {
            let whole = format!("refs/heads/{name}");
            let is_valid =
                !name.starts_with('-') && name != "HEAD" && user.call(&["check-ref-format", &whole]).answer()?.0;
            ensure!(is_valid, "\"{name}\" cannot be the name of a branch. Pick another");
            ensure!(user.commit_of(&whole)?.is_none(), "The branch {name} exists already. Pick another name");
        }
        _ => {
            let lock = user.git_folder.join("index.lock");
            ensure!(!lock.exists(), "Another git command is running. If none is, delete {}", lock.display());
        }
    }
    Ok(())
}

/// Commits `files` on top of `parent`, on no branch yet. Hooks see it as going to `branch`, and may change its files.
pub fn make(
    gate: &mut Gate,
    user: &Git,
    agent: &Agent,
    (parent, files): (&CommitId, &Commits),
    branch: Option<&str>,
    message: &str,
) -> Result<Result<CommitId, Obstacle>> {
    let (settings, mut tree, mut message) =
        (user.settings()?, files[Path::new(TOP)].clone(), format!("{}\n", message.trim()));
    if HOOKS.iter().any(|hook| settings.has_hook(hook)) {
        let worktree = match gate.prepare(files, agent)? {
            Ok(worktree) => worktree,
            Err(failed) => bail!(check::failure("set-up", &failed.command, failed.exit_code, &failed.output)),
        };
        let git = worktree.git_for_hooks();
        if let Some(branch) = branch {
            git.bytes(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")])?;
        }
        git.bytes(&["update-ref", "HEAD", parent])?;
        if let Some(refusal) = run_hooks(&git, &settings, &mut message)? {
            return Ok(Err(refusal));
        }
        tree = trees::commit(&git, &trees::write_tree(&git)?, &[parent], "After the hooks")?;
        worktree.hand_over(Path::new(TOP), &[&tree], Some(parent))?;
    }
    let is_signed = user.text_if_any(&["config", "--type=bool", "commit.gpgSign"])?.as_deref() == Some("true");
    let call = user.call(&["commit-tree", "-p", parent, &trees::tree_of(&tree)]).args(is_signed.then_some("-S"));
    Ok(Ok(CommitId::new(call.input(&user.feed(&["stripspace"], message.as_bytes())?)?.text()?)))
}

fn run_hooks(git: &Git, settings: &Settings, message: &mut String) -> Result<Option<Obstacle>> {
    let file = git.git_folder.join("COMMIT_EDITMSG");
    std::fs::write(&file, &message)?;
    let arguments = [&[][..], &[file.as_os_str(), "message".as_ref()], &[file.as_os_str()]];
    for (hook, arguments) in HOOKS.into_iter().zip(arguments) {
        if let Some(output) = git.run_hook(settings, hook, arguments)? {
            return Ok(Some(Obstacle::HookRefused { hook: hook.into(), output }));
        }
    }
    *message = std::fs::read_to_string(&file).context("A hook has left no commit message")?;
    Ok(None)
}

/// How the user's index changes when HEAD moves along `commits`. What they have staged stays staged.
pub fn index_change(user: &Git, commits: &Pair) -> Result<Result<Pair, Obstacle>> {
    let scratch = files::private_temp_folder()?;
    let staged = snapshot::tree_of_copy(snapshot::with_copy_of_index(user, scratch.path())?);
    let staged =
        trees::commit(user, &staged.context("Settle the conflicts in git's index first")?, &[], "The user's index")?;
    let top = PathBuf::from(TOP);
    let merged = candidate::merge(
        user,
        &[(top.clone(), staged)].into(),
        &[(top.clone(), commits.clone())].into(),
        Direction::Undo,
    )?;
    Ok(match merged {
        Ok(merged) => Ok(merged.pairs[&top].clone()),
        Err(Obstacle::Conflicts(files)) => Err(Obstacle::Staged(files)),
        Err(other) => Err(other),
    })
}
