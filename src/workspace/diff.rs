//! An agent's changes as a patch. It changes nothing, so it also serves while the agent works.

use super::place::Place;
use super::{capture, survey};
use crate::model::{Changes, Stage};
use anyhow::{Context, Result, ensure};
use std::io::{self, Read, Write};
use std::process::Stdio;

#[derive(Clone, Copy, PartialEq)]
pub enum DiffStyle {
    /// To be read: binary files are only named.
    Text,
    /// For `git apply`.
    Binary,
}

/// Writes at most `limit` bytes. Returns the changes, if there are any.
pub fn diff(place: &Place, style: DiffStyle, limit: u64, output: &mut impl Write) -> Result<Option<Changes>> {
    let workspace = place.load()?;
    let (found, git) = if !place.has_worktree() {
        (capture::from_branch(place, &workspace)?, &place.user)
    } else if let Stage::Ready(_) = workspace.stage {
        (Some(survey::survey(place, &workspace, &capture::subject(place))?.changes), &place.agent)
    } else {
        (None, &place.user)
    };
    let (changes, git) = match (found, workspace.changes) {
        (Some(found), _) if !found.is_empty() => (found, git),
        (Some(_), Some(stored)) if !stored.is_waiting() => (stored, &place.user),
        (None, Some(stored)) => (stored, &place.user),
        _ => return Ok(None),
    };
    let mut room = limit;
    for (path, pair) in &changes.pairs {
        let git = git.at(path);
        ensure!(git.is_checkout(), "The submodule {} is not checked out. Check it out again", path.display());
        let prefix = if path.as_os_str().is_empty() { String::new() } else { format!("{}/", path.display()) };
        let mut command = git.command(&["diff-tree", "--patch", "--find-renames"]);
        command.args([format!("--src-prefix=a/{prefix}"), format!("--dst-prefix=b/{prefix}")]);
        command.arg(match style {
            DiffStyle::Text => "--no-color",
            DiffStyle::Binary => "--binary",
        });
        let mut child = command.args([&pair.base, &pair.tip]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // Dropping the pipe ends a git that has more to say.
        let copied = io::copy(&mut child.stdout.take().context("git has no pipe")?.take(room), output);
        let ended = child.wait_with_output()?;
        room -= copied?;
        if room == 0 {
            break;
        }
        ensure!(ended.status.success(), git.failure(&ended));
    }
    Ok(Some(changes))
}
