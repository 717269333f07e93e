//! A confined gpg can sign through the user's gpg-agent, but cannot start one, since that writes beside the keys.

use crate::os::{marks, spawn, sweep::MARKER};
use crate::protocol::{Env, SCOPE_VARIABLE, SCRIPT_VARIABLE};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

fn signs_with_gpg(env: &Env) -> bool {
    let home = env.get("HOME").map(|home| Path::new(home).join(".gnupg"));
    let Some(folder) = env.get("GNUPGHOME").map(PathBuf::from).or(home) else { return false };
    let has_keys = folder.join("private-keys-v1.d").read_dir().is_ok_and(|mut keys| keys.next().is_some());
    let mut git = Command::new("git");
    git.args(["config", "--type=bool", "--get-regexp", r"^(commit|tag)\.gpgsign$"]).stdin(Stdio::null());
    has_keys && spawn::output(&mut git).is_ok_and(|output| String::from_utf8_lossy(&output.stdout).contains(" true"))
}

/// Starts it as the user's own, as their first commit would have. If that fails, gpg says why when it is needed.
pub fn start_agent_if_needed(env: &Env) {
    if !signs_with_gpg(env) {
        return;
    }
    marks::shed();
    // Listing the secret keys starts whichever of GnuPG's servers this version needs.
    let mut gpg = Command::new("gpg");
    gpg.args(["--batch", "--list-secret-keys"]).current_dir("/");
    gpg.env_remove(MARKER).env_remove(SCOPE_VARIABLE).env_remove(SCRIPT_VARIABLE);
    spawn::status(gpg.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null())).ok();
}
