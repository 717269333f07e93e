//! Offshoot never pushes. It tells the user the command that would.

use crate::wording::text;
use crate::workspace::git::Git;
use anyhow::Result;

/// None for a repository without a remote.
pub fn for_branch(user: &Git, branch: &str) -> Result<Option<String>> {
    let setting = |key: &str| user.text_if_any(&["config", "--get", key]);
    let upstream = setting(&format!("branch.{branch}.remote"))?.filter(|remote| remote != ".");
    let chosen =
        setting(&format!("branch.{branch}.pushRemote"))?.or(setting("remote.pushDefault")?).or(upstream.clone());
    let all = user.text(&["remote"])?;
    let usual = all.lines().find(|remote| *remote == "origin").or(all.lines().next());
    let Some(remote) = chosen.as_deref().or(usual) else { return Ok(None) };
    let track = upstream.is_none().then_some("-u");
    Ok(Some(text::shell_line(["git", "push"].into_iter().chain(track).chain([remote, branch]))))
}
