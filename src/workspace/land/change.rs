//! One agent's changes, read anew for a landing.

use crate::model::{
    Agent, ApplyOptions, ByRepository, ChangeSet, ChangesState, CommitId, Commits, Landing, Obstacle, Pair, Target,
};
use crate::os::files;
use crate::os::job::Job;
use crate::workspace::git::trees::{self, Delta};
use crate::workspace::git::{self, TOP, checkout};
use crate::workspace::remove::{self, OtherCommits};
use crate::workspace::worktree::trash::Uncaptured;
use crate::workspace::{Workspace, capture, disk};
use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub struct Change {
    pub workspace: Workspace,
    pub set: ChangeSet,
    /// What is to land: the set's pairs, less what the user has merged with git or leaves out.
    pub pairs: ByRepository<Pair>,
    pub left_out: Vec<PathBuf>,
    pub uncaptured: Option<Uncaptured>,
}

impl Change {
    /// The waiting changes, or else those that were discarded. `head` is the user's commit. The error says what there
    /// is in place of anything to land.
    pub fn read(
        agent: &Agent,
        options: &ApplyOptions,
        head: Option<&CommitId>,
        job: &Job,
    ) -> Result<Result<Change, Landing>> {
        let mut workspace = Workspace::load(agent, job)?;
        let uncaptured = capture::before_removal(&mut workspace)?;
        let Some(set) = workspace.record.current_set().cloned() else { return Ok(Err(Landing::NoChanges)) };
        // Changes that are in the user's files can still be committed.
        let is_committed = workspace.record.applied.as_ref().is_none_or(|applied| applied.commit.is_some());
        if workspace.record.state() == Some(ChangesState::Applied) && (options.target == Target::Files || is_committed)
        {
            // A crash may have come between the landing and the removal.
            if workspace.worktree.exists()
                && set.stranded.is_empty()
                && workspace.record.applied.as_ref().is_some_and(|applied| applied.at > workspace.record.started_at)
            {
                remove::all(&workspace, uncaptured, OtherCommits::KeepTheBranch);
            }
            return Ok(Err(Landing::AlreadyApplied));
        }
        let submodule =
            set.pairs.keys().find(|path| *path != Path::new(TOP)).filter(|_| options.target != Target::Files);
        let obstacle = match (&set.unfinished, submodule) {
            (Some(unfinished), _) => Some(Obstacle::Unfinished(unfinished.clone())),
            (_, Some(path)) => Some(Obstacle::SubmoduleInCommit(path.clone())),
            _ if set.pairs.is_empty() => Some(set.nothing_lands()),
            _ => None,
        };
        if let Some(obstacle) = obstacle {
            return Ok(Err(Landing::Held(obstacle)));
        }
        let mut change = Change { pairs: set.pairs.clone(), set, workspace, left_out: Vec::new(), uncaptured };
        if let Some(head) = head
            && !change.drop_what_is_merged(head)?
        {
            return Ok(Err(Landing::Held(Obstacle::OnItsBranch)));
        }
        let excluded = options.left_out.get(&agent.id).into_iter().flatten();
        let excluded = excluded.map(|path| format!(":(exclude,literal){path}"));
        let pathspecs: Vec<_> = options.paths.iter().cloned().chain(excluded).collect();
        if !pathspecs.is_empty() {
            change.keep_only(&pathspecs)?;
        }
        Ok(Ok(change))
    }

    pub fn agent(&self) -> &Agent {
        &self.workspace.agent
    }

    /// The agent's own files, with what is to land.
    pub fn own_files(&self) -> Commits {
        let changed = self.pairs.iter().map(|(path, pair)| (path.clone(), pair.tip.clone()));
        self.set.before().into_iter().chain(changed).collect()
    }

    /// False if the user only has the agent's commits checked out, and will switch back.
    fn drop_what_is_merged(&mut self, users: &CommitId) -> Result<bool> {
        let (user, top) = (self.workspace.user(), Path::new(TOP));
        let Some((pair, head)) = self.pairs.get_mut(top).zip(self.set.heads.get(top)) else { return Ok(true) };
        if *users == pair.base || *users == self.workspace.plan.head {
            return Ok(true);
        }
        let Some(shared) = trees::common_ancestor(user, users, head)? else { return Ok(true) };
        if trees::is_ancestor(user, &shared, &pair.base)? || !trees::is_ancestor(user, &pair.base, &shared)? {
            return Ok(true);
        }
        if shared == *head {
            self.pairs.remove(top);
        } else if pair.tip == *head {
            pair.base = shared;
        }
        Ok(checkout::branch_of(user)?.is_some_and(|branch| branch != self.workspace.record.branch))
    }

    fn keep_only(&mut self, pathspecs: &[String]) -> Result<()> {
        let matched = self.matching(pathspecs)?;
        let name = &self.agent().name;
        let is_excluded = |pathspec: &String| pathspec.starts_with(":(exclude");
        ensure!(
            !matched.is_empty() || !pathspecs.iter().all(is_excluded),
            "Every file that {name} has changed is left out. Put one back, or discard the changes"
        );
        ensure!(
            !matched.is_empty(),
            "None of the files that {name} has changed is among these paths: {}",
            pathspecs.join(" ")
        );
        let unmatched = self.set.files.iter().filter(|file| !matched.contains(&file.path));
        self.left_out = unmatched.clone().map(|file| file.path.clone()).collect();
        let undone: HashSet<_> =
            unmatched.flat_map(|file| std::iter::once(&file.path).chain(&file.renamed_from)).collect();
        for (path, pair) in &mut self.pairs {
            let git = self.workspace.user().at(path);
            let mut deltas = trees::deltas(&git, &pair.base, &pair.tip)?;
            deltas.retain(|delta| undone.contains(&disk::label(path, &delta.path)));
            let tree = trees::edit(&git, &pair.tip, &deltas.iter().map(Delta::backwards).collect::<Vec<_>>())?;
            pair.tip = trees::commit(&git, &tree, &[&pair.base], "Without the files that were left out")?;
        }
        Ok(())
    }

    /// Git matches the pathspecs, against an index that has just the changed files, those in submodules too.
    fn matching(&self, pathspecs: &[String]) -> Result<HashSet<PathBuf>> {
        let scratch = files::private_temp_folder()?;
        let git = self.workspace.user().with_index(scratch.path().join("index"));
        let folders: HashSet<_> = self.set.files.iter().flat_map(|file| file.path.ancestors().skip(1)).collect();
        let any_id = &self.set.heads[Path::new(TOP)];
        // In another stage, a file that has become a folder does not clash with what is in it.
        let entry =
            |path: &Path| format!("100644 {any_id} {}\t{}\0", 1 + u8::from(folders.contains(path)), path.display());
        let entries: String = self.set.files.iter().map(|file| entry(&file.path)).collect();
        git.feed(&["update-index", "-z", "--index-info"], entries.as_bytes())?;
        Ok(git::fields(&git.call(&["ls-files", "-z", "--"]).args(pathspecs).bytes()?).map(disk::path_of).collect())
    }
}
