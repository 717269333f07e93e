//! Moves what earlier releases kept among the user's refs into the store.

use super::{REFS, Store};
use crate::model::CommitId;
use crate::os::files;
use anyhow::Result;
use std::collections::HashMap;

/// In the store, once this has been done.
const MOVED: &str = "moved-in";
/// The subjects of the commits in which those releases stored files that are not the agent's.
const PRIVATE_SUBJECTS: [&str; 2] = ["Uncommitted changes of the user", "Set-up of the worktree"];

impl Store {
    /// Moves the refs of all agents. An earlier release may run beside this one, so it looks again for a `stored`
    /// agent that it does not know.
    pub fn move_earlier_refs_in(&self, stored: Option<&str>) -> Result<()> {
        let moved = self.folder.join(MOVED);
        if moved.exists() && stored.is_none_or(|agent| self.knows(agent)) {
            return Ok(());
        }
        let _turn = self.user.job.lock(&self.user.common_folder().join("offshoot.lock"))?;
        let listing = self.user.text(&["for-each-ref", "--format=%(objectname) %(refname)", REFS])?;
        let mut pins = Vec::new();
        let mut deletions = String::new();
        for (commit, name) in listing.lines().filter_map(|line| line.split_once(' ')) {
            let Some(agent) = name.split('/').nth(2) else { continue };
            pins.push((agent, CommitId::new(commit)));
            deletions += &format!("delete {name} {commit}\n");
        }
        if !pins.is_empty() {
            self.pin(pins.iter().map(|(agent, commit)| (*agent, commit)))?;
            self.move_private_branches_in(&pins)?;
            self.user.without_store().feed(&["update-ref", "--stdin"], deletions.as_bytes())?;
        }
        files::create_folder(&self.folder)?;
        files::write(&moved, b"")
    }

    /// Whether the agent has worked on this repository, under this release or an earlier one.
    pub fn has_refs_of(&self, agent: &str) -> Result<bool> {
        let earlier = ["for-each-ref", "--count=1", &format!("{REFS}/{agent}/")];
        Ok(self.knows(agent) || !self.user.without_store().bytes(&earlier)?.is_empty())
    }

    /// A branch that the user has checked out or committed to is theirs, and stays.
    fn move_private_branches_in(&self, pins: &[(&str, CommitId)]) -> Result<()> {
        let mut agents_of = HashMap::<&str, Vec<&str>>::new();
        for (agent, commit) in pins {
            agents_of.entry(commit).or_default().push(agent);
        }
        let format = "--format=%(objectname) %(refname) %(worktreepath)";
        let branches = self.user.text(&["for-each-ref", format, "refs/heads/offshoot", "refs/heads/offshoot-*"])?;
        for line in branches.lines() {
            let [tip, name] = line.split_ascii_whitespace().collect::<Vec<_>>()[..] else { continue };
            // Several agents can start from one commit. A branch's name ends in the start of its agent's id.
            let is_named = |agent: &&&str| name.rsplit('-').next().is_some_and(|end| agent.starts_with(end));
            let Some(agents) = agents_of.get(tip) else { continue };
            let agent = agents.iter().find(is_named).unwrap_or(&agents[0]);
            if self.has_private_commit(tip)? {
                self.set_tip(agent, &CommitId::new(tip))?;
                self.user.without_store().bytes(&["update-ref", "-d", name, tip])?;
            }
        }
        Ok(())
    }

    fn has_private_commit(&self, tip: &str) -> Result<bool> {
        let log = ["rev-list", "--ignore-missing", "--no-commit-header", "--format=%s", "--author=offshoot@localhost"];
        let subjects = self.user.call(&log).args([tip, "^HEAD", "--"]).text()?;
        Ok(subjects.lines().any(|subject| PRIVATE_SUBJECTS.contains(&subject)))
    }
}
