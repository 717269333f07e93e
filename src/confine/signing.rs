//! Lets a confined git sign with gpg, although the folder with the keys stays closed. gpg would write there to lock its
//! keyring, which signing only reads, and to start its agent.

use super::Scope;
use crate::home::projects::git_folder;
use crate::os::{marks, spawn, sweep::MARKER};
use crate::protocol::{Env, SCOPE_VARIABLE, SCRIPT_VARIABLE};
use crate::wording::text;
use anyhow::{Context, Result};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A script that runs the user's gpg without locks. Git takes a program, and no arguments for it.
fn wrapper(scope: &Scope) -> Option<PathBuf> {
    Some(git_folder(&scope.worktree)?.join("offshoot-gpg"))
}

fn has_secret_keys(env: &Env) -> bool {
    let in_home = env.get("HOME").map(|home| Path::new(home).join(".gnupg"));
    let folder = env.get("GNUPGHOME").map(PathBuf::from).or(in_home);
    let keys = folder.and_then(|folder| folder.join("private-keys-v1.d").read_dir().ok());
    keys.is_some_and(|mut keys| keys.next().is_some())
}

/// The values of the keys that fit, in the order in which git reads them.
fn settings(kind: &str, pattern: &str) -> Result<Vec<String>> {
    let mut git = Command::new("git");
    git.args(["config", kind, "--get-regexp", pattern]).stdin(Stdio::null());
    let output = spawn::output(&mut git).context("Cannot ask git how it signs")?;
    let lines = String::from_utf8_lossy(&output.stdout);
    Ok(lines.lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect())
}

/// Runs unconfined, once for each keeper.
pub fn prepare(scope: &Scope, env: &Env) -> Result<()> {
    let Some(wrapper) = wrapper(scope).filter(|_| has_secret_keys(env)) else { return Ok(()) };
    let program = settings("--type=path", r"^gpg\.(openpgp\.)?program$")?.pop().unwrap_or("gpg".into());
    // Another signer, such as a hardware key's, need not know gpg's options.
    if !Path::new(&program).file_name().is_some_and(|name| name == "gpg" || name == "gpg2") {
        return Ok(());
    }
    let script = format!("#!/bin/sh\nexec {} --lock-never \"$@\"\n", text::shell_line([&program]));
    let written =
        fs::write(&wrapper, script).and_then(|()| fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o700)));
    written.with_context(|| format!("Cannot write {}", wrapper.display()))?;
    if settings("--type=bool", r"^(commit|tag)\.gpgsign$")?.iter().any(|value| value == "true") {
        start_agent(&program);
    }
    Ok(())
}

/// Starts it as the user's own, as their next commit would have. If that fails, gpg says why when it is needed.
fn start_agent(program: &str) {
    marks::shed();
    // Listing the secret keys starts whichever of GnuPG's servers this version needs.
    let mut gpg = Command::new(program);
    gpg.args(["--batch", "--list-secret-keys"]).current_dir("/");
    gpg.env_remove(MARKER).env_remove(SCOPE_VARIABLE).env_remove(SCRIPT_VARIABLE);
    spawn::status(gpg.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null())).ok();
}

/// The variables that have git use what `prepare` has made.
pub fn variables(scope: &Scope, env: &Env) -> Vec<(String, String)> {
    let Some(wrapper) = wrapper(scope).filter(|wrapper| wrapper.exists()) else { return Vec::new() };
    let count: usize = env.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    vec![
        (format!("GIT_CONFIG_KEY_{count}"), "gpg.openpgp.program".into()),
        (format!("GIT_CONFIG_VALUE_{count}"), wrapper.display().to_string()),
        ("GIT_CONFIG_COUNT".into(), (count + 1).to_string()),
    ]
}
