//! Gives verdicts on any files of one checkout. A verdict is stored under its subject, and found only by that.

use super::copies::{self, Selection, Sources};
use super::item;
use super::place::{self, Contents, Place};
use super::rewrites::Watch;
use super::shell::{Ran, Shell};
use super::storage::{Announcement, Checked, ChecksFolder};
use crate::change::verdict::{CommandsId, CopiesId, Subject, Verdict};
use crate::model::{Agent, Check, CommitId, Commits, Staged, TreeId, Trees};
use crate::store;
use crate::workspace::Workspace;
use crate::workspace::copies::{Copies, OtherBytes};
use crate::workspace::git::{Git, trees};
use anyhow::{Context, Result, anyhow};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// It serves one request, such as a landing, and knows what it has run for that.
pub struct Checker<'a> {
    shell: &'a dyn Shell,
    user: Git,
    folder: ChecksFolder,
    /// By the key of their subject.
    runs: HashMap<String, Runs>,
    count: usize,
    pub teardown_failure: Option<Check>,
    /// The files of those agents whose bytes may not be the ones that git checks out.
    written: Vec<Copies>,
    /// The following save work. `reads_item` is by the check.
    tree_ids: HashMap<CommitId, TreeId>,
    copies: HashMap<Selection, SeenCopies>,
    other_bytes: HashMap<[Commits; 2], Vec<OtherBytes>>,
    reads_item: HashMap<Option<String>, bool>,
}

/// The user's copies as this checker first read them. All of its checks are filed under these ids.
struct SeenCopies {
    id: CopiesId,
    glance: CopiesId,
    ignored: Vec<PathBuf>,
}

impl SeenCopies {
    fn read(user: &Git, selection: &Selection) -> Result<SeenCopies> {
        let sources = Sources::find(user, selection)?;
        Ok(SeenCopies { id: sources.id()?, glance: sources.glance()?, ignored: sources.ignored })
    }
}

struct Runs {
    latest: Checked,
    /// Whether the run before the latest failed too.
    has_failed_before: bool,
}

impl<'a> Checker<'a> {
    pub fn new(workspace: &Workspace, shell: &'a dyn Shell) -> Checker<'a> {
        let user = workspace.user().clone();
        Checker {
            shell,
            folder: ChecksFolder::of(store::storage_of(&workspace.agent), &user.folder),
            user,
            runs: HashMap::new(),
            count: 0,
            teardown_failure: None,
            tree_ids: HashMap::new(),
            written: Vec::new(),
            copies: HashMap::new(),
            other_bytes: HashMap::new(),
            reads_item: HashMap::new(),
        }
    }

    /// Each of `agents` gets the logs of what `work` runs.
    pub fn on_behalf_of<'b, T>(
        &mut self,
        agents: impl Iterator<Item = &'b Agent>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.shell.log_for(agents.map(|agent| agent.folder.clone()).collect());
        let result = work(self);
        self.shell.log_for(Vec::new());
        result
    }

    /// From now on, these agents' files are checked with the line ends that they wrote, which an apply keeps.
    pub fn use_bytes_of<'b>(&mut self, workspaces: impl Iterator<Item = &'b Workspace>) {
        self.written = workspaces.map(Copies::of_work).filter(Copies::has_crlf).collect();
        self.other_bytes.clear();
    }

    /// How many checks it has run.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The agent as the judge of merged files: without its item, where that lets a batch share one check.
    pub fn judge_for(&mut self, agent: &Agent) -> Result<Agent> {
        if agent.item.is_none() || agent.spec.check.is_none() {
            return Ok(agent.clone());
        }
        if !self.reads_item.contains_key(&agent.spec.check) {
            self.reads_item.insert(agent.spec.check.clone(), item::is_read(agent, &self.user)?);
        }
        let item = agent.item.clone().filter(|_| self.reads_item[&agent.spec.check]);
        Ok(Agent { item, ..agent.clone() })
    }

    pub fn trees_of(&mut self, files: &Commits) -> Result<Trees> {
        files.iter().map(|(path, commit)| Ok((path.clone(), self.tree_of(path, commit)?))).collect()
    }

    fn tree_of(&mut self, repository: &Path, commit: &CommitId) -> Result<TreeId> {
        if !self.tree_ids.contains_key(commit) {
            self.tree_ids.insert(commit.clone(), trees::tree_id(&self.user.at(repository), commit)?);
        }
        Ok(self.tree_ids[commit].clone())
    }

    fn seen_copies(&mut self, staged: &Staged, agent: &Agent) -> Result<&SeenCopies> {
        let selection = Selection::of(agent, &staged.files);
        if !self.copies.contains_key(&selection) {
            self.copies.insert(selection.clone(), SeenCopies::read(&self.user, &selection)?);
        }
        Ok(&self.copies[&selection])
    }

    /// Reads the copies for a later check while `work` runs.
    pub fn read_copies_during<T>(&mut self, selection: Selection, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let user = &self.user;
        let (result, seen) = std::thread::scope(|scope| {
            let reading = scope.spawn(|| SeenCopies::read(user, &selection));
            (work(), reading.join())
        });
        let seen = seen.unwrap_or_else(|_| Err(anyhow!("The copies could not be read")))?;
        self.copies.insert(selection, seen);
        result
    }

    /// A glance at the copies that its checks have.
    pub fn glance(&mut self, staged: &Staged, agent: &Agent) -> Result<CopiesId> {
        Ok(self.seen_copies(staged, agent)?.glance)
    }

    fn other_bytes(&mut self, staged: &Staged) -> Result<&[OtherBytes]> {
        let key = [staged.base.clone(), staged.files.clone()];
        if !self.other_bytes.contains_key(&key) {
            self.other_bytes.insert(key.clone(), OtherBytes::among(&self.written, &self.user, &staged.pairs())?);
        }
        Ok(&self.other_bytes[&key])
    }

    fn subject(&mut self, staged: &Staged, agent: &Agent) -> Result<Subject> {
        let SeenCopies { mut id, glance, .. } = *self.seen_copies(staged, agent)?;
        // The trees do not show these line ends, and a pass with other ones must not be found.
        for file in self.other_bytes(staged)? {
            copies::add(&mut id, file);
        }
        Ok(Subject {
            files: self.trees_of(&staged.files)?,
            base: self.trees_of(&staged.base)?,
            commands: CommandsId::of(agent).context("It has no check")?,
            copies: id,
            glance,
        })
    }

    /// What is known of these files, without running anything.
    pub fn known(&mut self, staged: &Staged, agent: &Agent) -> Result<Option<Checked>> {
        let subject = self.subject(staged, agent)?;
        if let Some(runs) = self.runs.get(&subject.key()) {
            return Ok(Some(runs.latest.clone()));
        }
        let Some(stored) = self.folder.find(&subject) else { return Ok(None) };
        for (path, commit) in stored.rewritten.iter().flatten() {
            // Nothing keeps git from collecting these.
            if self.user.at(path).commit_of(commit)?.is_none() {
                return Ok(None);
            }
        }
        Ok(Some(stored))
    }

    /// An earlier pass holds. An earlier failure may have had a cause that is gone, so it is run again.
    pub fn verdict(&mut self, staged: &Staged, agent: &Agent) -> Result<Checked> {
        let subject = self.subject(staged, agent)?;
        self.folder.wait_for_run(&subject, &self.user.job)?;
        match self.known(staged, agent)? {
            Some(known) if known.verdict.is_pass() => Ok(known),
            _ => self.fresh_verdict(staged, agent),
        }
    }

    /// Only what this checker has run holds.
    pub fn fresh_verdict(&mut self, staged: &Staged, agent: &Agent) -> Result<Checked> {
        let key = self.subject(staged, agent)?.key();
        match self.runs.get(&key) {
            Some(runs) => Ok(runs.latest.clone()),
            None => self.run(staged, agent),
        }
    }

    /// A failure is given only once it has come twice in a row.
    pub fn confirmed_verdict(&mut self, staged: &Staged, agent: &Agent) -> Result<Checked> {
        let checked = self.verdict(staged, agent)?;
        let is_repeated = self.runs.get(&checked.verdict.subject().key()).is_some_and(|runs| runs.has_failed_before);
        if checked.verdict.is_pass() || is_repeated { Ok(checked) } else { self.run(staged, agent) }
    }

    /// Runs the check, whatever is known.
    pub fn run(&mut self, staged: &Staged, agent: &Agent) -> Result<Checked> {
        let subject = self.subject(staged, agent)?;
        let mut announcement = None;
        let (Ran { check, output }, rewritten) = self.run_in_turn(staged, agent, &mut announcement)?;
        self.count += 1;
        let earlier = self.folder.find(&subject).map(|checked| checked.verdict);
        let has_failed_before = earlier.as_ref().is_some_and(|verdict| !verdict.is_pass());
        let verdict = match earlier {
            Some(earlier) => earlier.followed_by(check),
            None => Verdict::new(subject.clone(), check),
        };
        let checked = Checked { verdict, rewritten, output };
        self.folder.keep(&checked)?;
        self.runs.insert(subject.key(), Runs { latest: checked.clone(), has_failed_before });
        Ok(checked)
    }

    /// The run is announced only once it has its turn, so that nobody waits for one that is itself waiting.
    fn run_in_turn(
        &mut self,
        staged: &Staged,
        agent: &Agent,
        announcement: &mut Option<Announcement>,
    ) -> Result<(Ran, Option<Commits>)> {
        let subject = self.subject(staged, agent)?;
        let mut outcome = None;
        let watched_check = |place: &Place| {
            let watch = Watch::begin(&place.worktree, staged)?;
            let ran = place.set_up_and_check()?;
            Ok((ran, watch.end(&place.worktree, staged)?))
        };
        let shell = self.shell;
        shell.in_turn(agent, &mut || {
            announcement.take();
            *announcement = Some(self.folder.announce_run(&subject, &self.user.job)?);
            let (ran, _) = outcome.insert(self.visit_now(staged, agent, watched_check)?);
            Ok(ran.check.passed)
        })?;
        outcome.context("The check was not run")
    }

    /// The files as the set-up rewrites them, or with no set-up the check, which then does the installing. There are
    /// none if that fails or rewrites nothing.
    pub fn after_install(&mut self, staged: &Staged, agent: &Agent) -> Result<Option<Commits>> {
        if agent.spec.setup.is_none() {
            let checked = self.verdict(staged, agent)?;
            return Ok(checked.rewritten.filter(|_| checked.verdict.is_pass()));
        }
        self.visit(staged, agent, |place| {
            let watch = Watch::begin(&place.worktree, staged)?;
            if place.set_up()?.is_some() { Ok(None) } else { watch.end(&place.worktree, staged) }
        })
    }

    /// For work in a new place that gives no verdict, such as running hooks. It takes a turn as a check does, since its
    /// set-up can fail one.
    pub fn visit<T>(&mut self, staged: &Staged, agent: &Agent, work: impl FnOnce(&Place) -> Result<T>) -> Result<T> {
        let mut work = Some(work);
        let mut result = None;
        let shell = self.shell;
        shell.in_turn(agent, &mut || {
            result = work.take().map(|work| self.visit_now(staged, agent, work)).transpose()?;
            Ok(true)
        })?;
        result.context("The work was not done")
    }

    fn visit_now<T>(&mut self, staged: &Staged, agent: &Agent, work: impl FnOnce(&Place) -> Result<T>) -> Result<T> {
        let contents = Contents {
            staged,
            other_bytes: self.other_bytes(staged)?.to_vec(),
            ignored: Some(self.seen_copies(staged, agent)?.ignored.clone()),
        };
        let visit = place::visit_with(&self.folder, &self.user, agent, contents, self.shell, work)?;
        self.teardown_failure = visit.teardown_failure.or(self.teardown_failure.take());
        Ok(visit.result)
    }
}
