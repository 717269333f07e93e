//! Whether a commit has left this machine.

use crate::model::LandedCommit;
use crate::workspace::git::{Git, line};
use anyhow::{Context, Result};

pub fn is_pushed(user: &Git, landed: &LandedCommit) -> Result<bool> {
    if !user.bytes(&["for-each-ref", "--count=1", "--contains", &landed.pair.tip, "refs/remotes"])?.is_empty() {
        return Ok(true);
    }
    for remote in user.text(&["remote"])?.lines() {
        if !follows_every_branch(user, remote)? && is_on_remote(user, remote, landed)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Git notes a push only for a branch that it follows. A shallow clone follows just one.
fn follows_every_branch(user: &Git, remote: &str) -> Result<bool> {
    let rules = user.text_if_any(&["config", "--get-all", &format!("remote.{remote}.fetch")])?.unwrap_or_default();
    let follows_all = |rule: &str| rule.trim_start_matches('+').starts_with("refs/heads/*:refs/remotes/");
    Ok(rules.lines().any(follows_all) && !rules.contains('^'))
}

fn is_on_remote(user: &Git, remote: &str, LandedCommit { branch, pair, .. }: &LandedCommit) -> Result<bool> {
    let asking = user.call(&["ls-remote", "--heads", "--", remote]).env("GIT_TERMINAL_PROMPT", "0");
    let listing = asking.text().with_context(|| {
        format!(
            "Nothing was taken back: only {remote} knows whether the commit was pushed, and it does not answer. \
             `git revert {:.12}` is safe either way",
            pair.tip
        )
    })?;
    let tips: Vec<_> = listing.lines().filter_map(|line| line.split_once('\t')).collect();
    // What is reached from `tips` and not from `known`, among the commits that this clone has.
    let reached = |tips: String, known: &str| -> Result<String> {
        let walk = ["rev-list", "--ignore-missing", "--missing=allow-any", "--stdin"];
        Ok(line(&user.feed(&walk, format!("{tips}^{known}\n").as_bytes())?))
    };
    if reached(tips.iter().map(|(tip, _)| format!("{tip}\n")).collect(), &pair.base)?.contains(&*pair.tip) {
        return Ok(true);
    }
    // Somebody may have pushed on top of it, and this clone then lacks the tip.
    let Some((tip, _)) = tips.iter().find(|(_, name)| name == branch) else { return Ok(false) };
    let followed = format!("refs/remotes/{remote}/{}", branch.trim_start_matches("refs/heads/"));
    let known = user.bytes(&["rev-list", "--ignore-missing", "--missing=allow-any", "--no-walk", tip, "--"])?;
    Ok(known.is_empty() && user.commit_of(&followed)?.is_none())
}
