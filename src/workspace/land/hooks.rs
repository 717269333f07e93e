//! Runs the user's commit hooks, before the check, so that the check sees what they rewrite. They run in a place of
//! their own, where the files are just those of each commit, and where a hook that refuses has changed nothing.

use super::candidate;
use super::change::Change;
use super::cleanup::Cleanup;
use super::commit;
use super::destination::Destination;
use crate::model::Join;
use crate::model::{AgentId, CommitId, Commits, Obstacle, OrObstacle, Pair, Staged, TreeId};
use crate::wording::check;
use crate::workspace::check::checker::Checker;
use crate::workspace::check::place::Place;
use crate::workspace::git::trees::{self, Delta};
use crate::workspace::git::{self, Git, Settings, TOP};
use crate::workspace::worktree::sparse;
use crate::workspace::{disk, piece};
use anyhow::{Context, Result, bail};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

const HOOKS: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];

pub struct Hooks {
    user: Git,
    settings: Settings,
    /// The commit of each change that the hooks have accepted: the tree of its parent, and its own.
    accepted: HashMap<AgentId, [TreeId; 2]>,
}

/// A commit that is to be made.
struct Draft {
    index: usize,
    parent: CommitId,
    files: Commits,
    joins: Vec<Join>,
}

impl Draft {
    fn top(&self) -> &CommitId {
        &self.files[Path::new(TOP)]
    }
}

impl Hooks {
    /// None if the user has no hook that a commit runs.
    pub fn of(user: &Git) -> Result<Option<Hooks>> {
        let settings = user.settings()?;
        let has_any = HOOKS.iter().any(|hook| settings.has_hook(hook));
        Ok(has_any.then(|| Hooks { user: user.clone(), settings, accepted: HashMap::new() }))
    }

    /// Gives each change that is not held its message and the hooks' rewrites, or holds it. `message_of` proposes one.
    pub fn run(
        &mut self,
        changes: &mut [Change],
        destination: &Destination,
        checker: &mut Checker,
        message_of: &dyn Fn(&Change) -> Result<String>,
    ) -> Result<()> {
        let base = &destination.base.commits;
        while let Some(next) = self.next_draft(changes, base, 0)? {
            let agent = changes[next.index].agent().clone();
            // The set-up sees the last commit's files, so that each hook finds what it needs installed.
            let staged = Staged { base: base.clone(), files: self.all_merged(changes, base)? };
            checker.visit(&staged, &agent, |place| {
                if let Some(failed) = place.set_up()?.map(|ran| ran.check) {
                    let output = check::failure("set-up", &failed.command, failed.exit_code, &failed.output);
                    bail!("Nothing was committed, since your hooks cannot be run. {output}");
                }
                let mut next = Some(next);
                while let Some(draft) = next.filter(|draft| changes[draft.index].agent().spec.setup == agent.spec.setup)
                {
                    let change = &mut changes[draft.index];
                    let message = message_of(change)?;
                    self.commit(place, &destination.branch, &draft, change, &message)?;
                    let change = &changes[draft.index];
                    next = match change.hold {
                        Some(_) => self.next_draft(changes, base, 0)?,
                        None => self.next_draft(changes, &self.after(&draft, change), draft.index + 1)?,
                    };
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The files once the draft is committed, with what the hooks rewrote.
    fn after(&self, draft: &Draft, change: &Change) -> Commits {
        let mut files = draft.files.clone();
        let rewritten = change.pairs.get(Path::new(TOP)).filter(|pair| pair.base == draft.parent);
        files.extend(rewritten.map(|pair| (TOP.into(), pair.tip.clone())));
        files
    }

    /// Visits the commits that the changes from `start` on would make on `files`, until `visit` returns true.
    fn each_draft(
        &self,
        changes: &[Change],
        files: &Commits,
        start: usize,
        mut visit: impl FnMut(&Draft) -> Result<bool>,
    ) -> Result<Option<Draft>> {
        let mut files = files.clone();
        let is_held = |id: &AgentId| changes.iter().any(|other| other.agent().id == *id && other.hold.is_some());
        for (index, change) in changes.iter().enumerate().skip(start) {
            if change.hold.is_some() || change.first.as_ref().is_some_and(is_held) {
                continue;
            }
            // The gate reports a conflict.
            let Ok(merged) = candidate::joined(&self.user, &files, &change.pairs, change.may_join)? else { continue };
            if merged.changed_files().is_empty() {
                continue;
            }
            let draft =
                Draft { index, parent: files[Path::new(TOP)].clone(), files: merged.files, joins: merged.joins };
            if visit(&draft)? {
                return Ok(Some(draft));
            }
            files = draft.files;
        }
        Ok(None)
    }

    /// The first commit that the hooks have not accepted as it would now be.
    fn next_draft(&self, changes: &[Change], files: &Commits, start: usize) -> Result<Option<Draft>> {
        self.each_draft(changes, files, start, |draft| {
            let accepted = self.accepted.get(&changes[draft.index].agent().id);
            Ok(accepted.is_none() || accepted != Some(&self.trees_of(&draft.parent, draft.top())?))
        })
    }

    fn all_merged(&self, changes: &[Change], base: &Commits) -> Result<Commits> {
        let mut last = base.clone();
        self.each_draft(changes, base, 0, |draft| {
            last.clone_from(&draft.files);
            Ok(false)
        })?;
        Ok(last)
    }

    fn trees_of(&self, parent: &CommitId, commit: &CommitId) -> Result<[TreeId; 2]> {
        Ok([trees::tree_id(&self.user, parent)?, trees::tree_id(&self.user, commit)?])
    }

    fn commit(&mut self, place: &Place, branch: &str, draft: &Draft, change: &mut Change, message: &str) -> Result<()> {
        let git = place.worktree.git_for_hooks();
        self.stage(&git, branch, draft)?;
        let own = trees::deltas(&git, &draft.parent, draft.top())?;
        let strangers = git.bytes(&["ls-files", "-z", "--others", "--directory"])?;
        let strangers: HashSet<_> = git::fields(&strangers).map(disk::path_of).collect();
        let message = match self.run_with_one_fix(&git, &own, message)? {
            Ok(message) => message,
            Err(refusal) => {
                change.hold = Some(refusal);
                return Ok(());
            }
        };
        // A hook that runs `git add -A` also adds the user's copies and what the set-up has made.
        let mut rewrites = trees::deltas(&git, draft.top(), &trees::write_tree(&git)?)?;
        rewrites.retain(|delta| !delta.is_submodule() && !delta.path.ancestors().any(|path| strangers.contains(path)));
        let tip =
            piece::edited(&git, draft.top(), &Vec::from_iter(rewrites.iter().map(Delta::forwards)), &draft.parent)?;
        if !rewrites.is_empty() {
            place.worktree.hand_over(Path::new(TOP), &[&tip], Some(draft.top()))?;
            change.revise([(TOP.into(), Pair { base: draft.parent.clone(), tip: tip.clone() })].into());
            change.joins.extend(draft.joins.clone());
        }
        change.message = Some(message);
        self.accepted.insert(change.agent().id.clone(), self.trees_of(&draft.parent, &tip)?);
        Ok(())
    }

    /// Makes the place look as the user's checkout would just before this commit.
    fn stage(&self, git: &Git, branch: &str, draft: &Draft) -> Result<()> {
        if branch != "HEAD" {
            git.bytes(&["symbolic-ref", "HEAD", branch])?;
        }
        git.bytes(&["update-ref", "HEAD", &draft.parent])?;
        git.bytes(&["read-tree", "--reset", "-u", draft.top()])?;
        sparse::reveal(&self.user, git, draft.top(), &[])
    }

    /// A hook may fix a file and fail. A person then adds the fix and commits again, and so does this.
    fn run_with_one_fix(&self, git: &Git, own: &[Delta], message: &str) -> Result<OrObstacle<String>> {
        let before = trees::write_tree(git)?;
        let outcome = self.run_once(git, message)?;
        if outcome.is_ok() {
            return Ok(outcome);
        }
        let files = own.iter().filter(|delta| delta.new.is_some()).map(|delta| &delta.path);
        let files: Vec<&PathBuf> = files.filter(|path| git.folder.join(path).is_file()).collect();
        git.feed(&["update-index", "--add", "-z", "--stdin"], &git::path_list(files))?;
        if trees::write_tree(git)? == before { Ok(outcome) } else { self.run_once(git, message) }
    }

    /// Returns the message as the hooks have left it.
    fn run_once(&self, git: &Git, message: &str) -> Result<OrObstacle<String>> {
        let file = git.git_folder.join("COMMIT_EDITMSG");
        std::fs::write(&file, Cleanup::of(&self.user)?.before_hooks(&self.user, message)?)?;
        let author = commit::author_variables(&self.user)?;
        let arguments = [&[][..], &[file.as_os_str(), "message".as_ref()], &[file.as_os_str()]];
        for (hook, arguments) in HOOKS.into_iter().zip(arguments) {
            if let Some(output) = git.run_hook_with(&self.settings, hook, arguments, &author)? {
                return Ok(Err(Obstacle::HookRefused { hook: hook.into(), output }));
            }
        }
        std::fs::read_to_string(&file).context("A hook has left no commit message").map(Ok)
    }
}
