//! Runs the user's check on any files, in the scratch worktree. Files that have passed are not checked again.

use super::candidate;
use super::staging::Direction;
use crate::model::{Agent, Check, Commits, Landing, Obstacle, derived_id};
use crate::os::{job::Job, wall_clock};
use crate::wording::check;
use crate::workspace::git::Git;
use crate::workspace::open::storage_of;
use crate::workspace::worktree::Worktree;
use crate::workspace::worktree::scratch::{self, Passes, Scratch};
use crate::workspace::{Workspace, capture};
use anyhow::{Context, Result, bail};
use std::collections::HashMap;
use std::path::PathBuf;

pub const ITEM_VARIABLE: &str = "OFFSHOOT_ITEM";

/// Runs the user's commands in a worktree, as they would run in the agent's own. Each call blocks.
pub trait Shell {
    fn set_up(&self, line: &str, agent: &Agent, worktree: &Worktree) -> Result<Check>;
    fn check(&self, line: &str, agent: &Agent, worktree: &Worktree) -> Result<Check>;
    /// Whether a set-up has left programs running, such as a database.
    fn has_services(&self) -> bool {
        false
    }
    /// Ends what the job with this marker has left running.
    fn end(&self, marker: &str);
}

pub struct Gate<'a> {
    shell: &'a dyn Shell,
    storage: PathBuf,
    user: Git,
    scratch: Option<Scratch>,
    /// By the key of a pass. A failure counts for this landing alone.
    verdicts: HashMap<String, Check>,
    /// By command: whether it reads a batch's item.
    reads_item: HashMap<String, bool>,
    /// Whether a command has run, which takes long enough for the user to edit meanwhile.
    pub has_run: bool,
    /// What git ignores in the checkout, if that has just been read.
    pub ignored: Option<Vec<PathBuf>>,
    /// The files that changes are to land on.
    pub base: Option<Commits>,
    has_services: bool,
}

impl Drop for Gate<'_> {
    fn drop(&mut self) {
        self.end_services();
    }
}

/// All that decides a verdict, besides the files.
fn check_id(agent: &Agent, with_item: bool) -> String {
    let (spec, item) = (&agent.spec, agent.item.as_ref().filter(|_| with_item).map(|item| &item.text));
    let subfolder = spec.worktree.as_ref().map(|plan| &plan.subfolder);
    derived_id(&[&serde_json::json!([spec.check, spec.setup, spec.launcher, subfolder, item]).to_string()])
}

/// Notes what the check said in the agent's own worktree, so that these files need not be checked again.
pub fn remember(workspace: &Workspace, files: &Commits, has_passed: bool) -> Result<()> {
    let (agent, passes) = (&workspace.agent, Passes::of(storage_of(&workspace.agent), workspace.user()));
    for with_item in if agent.item.is_some() { &[false, true][..] } else { &[false] } {
        passes.set(&passes.key(files, &check_id(agent, *with_item))?, has_passed)?;
    }
    Ok(())
}

impl<'a> Gate<'a> {
    pub fn new(workspace: &Workspace, shell: &'a dyn Shell) -> Gate<'a> {
        let (storage, user) = (storage_of(&workspace.agent).to_owned(), workspace.user().clone());
        Gate {
            shell,
            storage,
            user,
            scratch: None,
            verdicts: HashMap::new(),
            reads_item: HashMap::new(),
            has_run: false,
            ignored: None,
            base: None,
            has_services: false,
        }
    }

    /// Waits for the turn at the checkout's queue, which lasts until the gate is dropped.
    pub fn take_turn(&mut self) -> Result<&mut Scratch> {
        if self.scratch.is_none() {
            let scratch = Scratch::take(&self.storage, &self.user)?;
            scratch.earlier_marker().iter().for_each(|marker| self.shell.end(marker));
            self.scratch = Some(scratch);
        }
        self.scratch.as_mut().context("The scratch worktree is not taken")
    }

    /// Equal for agents whose checks would say the same of the same files. None for one that has no check.
    pub fn check_of(&mut self, agent: &Agent) -> Result<Option<String>> {
        let Some(line) = &agent.spec.check else { return Ok(None) };
        if agent.item.is_some() && !self.reads_item.contains_key(line) {
            let is_named = scratch::with_scripts(line, &agent.spec.cwd).contains(ITEM_VARIABLE)
                || self.user.call(&["grep", "--quiet", "--untracked", "--fixed-strings", ITEM_VARIABLE]).answer()?.0;
            self.reads_item.insert(line.clone(), is_named);
        }
        Ok(Some(check_id(agent, self.reads_item.get(line) == Some(&true))))
    }

    /// What is known of these files without running anything.
    pub fn known(&mut self, files: &Commits, agent: &Agent) -> Result<Option<Check>> {
        Ok(self.look_up(files, agent)?.1)
    }

    fn look_up(&mut self, files: &Commits, agent: &Agent) -> Result<(String, Option<Check>)> {
        let passes = Passes::of(&self.storage, &self.user);
        let key = passes.key(files, &self.check_of(agent)?.unwrap_or_default())?;
        let command = agent.spec.check.clone().unwrap_or_default();
        let passed = Check { command, passed: true, exit_code: Some(0), attempts: 1, ..Check::default() };
        let known = self.verdicts.get(&key).cloned().or(passes.has(&key).then_some(passed));
        Ok((key, known))
    }

    /// For an agent that has a check.
    pub fn verdict(&mut self, files: &Commits, agent: &Agent) -> Result<Check> {
        match self.look_up(files, agent)? {
            (_, Some(known)) => Ok(known),
            (key, None) => self.run(key, files, agent),
        }
    }

    /// The same, whatever passed before this landing.
    pub fn fresh_verdict(&mut self, files: &Commits, agent: &Agent) -> Result<Check> {
        let (key, _) = self.look_up(files, agent)?;
        self.verdicts.get(&key).cloned().map_or_else(|| self.run(key, files, agent), Ok)
    }

    fn run(&mut self, key: String, files: &Commits, agent: &Agent) -> Result<Check> {
        let line = agent.spec.check.as_ref().context("It has no check")?;
        let check = match self.prepare(files, agent)? {
            Ok(worktree) => self.shell.check(line, agent, &worktree)?,
            Err(failed) => self.blame_for_set_up(files, agent, failed)?,
        };
        Passes::of(&self.storage, &self.user).set(&key, check.is_plain_pass())?;
        self.verdicts.insert(key, check.clone());
        Ok(check)
    }

    /// A set-up that also fails without the changes, as with the network down, says nothing about them.
    fn blame_for_set_up(&mut self, files: &Commits, agent: &Agent, failed: Check) -> Result<Check> {
        if let Some(base) = self.base.clone()
            && (base == *files || self.prepare(&base, agent)?.is_err())
        {
            let failure = check::failure("set-up", &failed.command, failed.exit_code, &failed.output);
            bail!(
                "Nothing was applied, since the check cannot be run on your files. Fix the set-up, then try again. {failure}"
            );
        }
        let output = check::failure("set-up", &failed.command, failed.exit_code, &failed.output);
        Ok(Check { command: agent.spec.check.clone().unwrap_or_default(), output, ..failed })
    }

    /// The scratch worktree with these files, set up. The error is a set-up that failed.
    pub fn prepare(&mut self, files: &Commits, agent: &Agent) -> Result<Result<Worktree, Check>> {
        self.has_run = true;
        let (shell, ignored) = (self.shell, self.ignored.clone());
        let scratch = self.take_turn()?;
        scratch.show(files, &agent.spec, ignored)?;
        if let Some(line) = &agent.spec.setup
            && scratch.needs_set_up(line, files)?
        {
            scratch.forget_set_up()?;
            let worktree = scratch.worktree.clone();
            self.end_services();
            // Also if it fails, or is stopped.
            self.has_services = true;
            let (began, outcome) = (wall_clock(), shell.set_up(line, agent, &worktree)?);
            if !outcome.passed {
                return Ok(Err(outcome));
            }
            let has_services = shell.has_services();
            self.has_services = has_services;
            self.take_turn()?.was_set_up(line, files, began, has_services)?;
        }
        Ok(Ok(self.take_turn()?.worktree.clone()))
    }

    fn end_services(&mut self) {
        if std::mem::take(&mut self.has_services) {
            self.shell.end(self.user.job.marker());
        }
    }
}

/// Checks an agent's changes as they are now, after a new set-up, whatever was said of them before.
pub fn check_again(agent: &Agent, shell: &dyn Shell, job: &Job) -> Result<Landing> {
    let mut workspace = Workspace::load(agent, job)?;
    agent.spec.check.as_ref().with_context(|| format!("{} has no check. `offshoot init` sets one up", agent.name))?;
    capture::update(&mut workspace)?;
    let Some(files) = workspace.record.current_set().map(|set| set.after()) else { return Ok(Landing::NoChanges) };
    let mut gate = Gate::new(&workspace, shell);
    gate.take_turn()?.forget_set_up()?;
    let mut check = gate.fresh_verdict(&files, agent)?;
    let held = workspace.record.current.as_ref().and_then(|current| current.held.clone());
    capture::check::add_verdict(&mut workspace, &mut check)?;
    // A pass of its own files does not show that they now work with the user's.
    if let Some((Obstacle::FailsTogether { agent: partner, applied_since, .. }, set)) =
        held.zip(workspace.record.waiting())
        && check.passed
        && let Ok(merged) = candidate::merge(
            workspace.user(),
            &candidate::users_files(workspace.user())?.commits,
            &set.pairs,
            Direction::Apply,
        )?
        && let failure @ Check { passed: false, .. } = gate.verdict(&merged.files, agent)?
        && let Some(current) = &mut workspace.record.current
    {
        let obstacle = Obstacle::FailsTogether { agent: partner, applied_since, check: failure };
        current.held = Some(obstacle.clone());
        return workspace.save().map(|()| Landing::Held(obstacle));
    }
    workspace.save().map(|()| Landing::Checked(check))
}

/// Whether the check fails on the files that the agent started from.
pub fn start_fails(workspace: &Workspace, shell: &dyn Shell) -> Result<bool> {
    let files = workspace.record.waiting().map_or(workspace.record.starts.clone(), |set| set.before());
    Ok(!Gate::new(workspace, shell).verdict(&files, &workspace.agent)?.passed)
}
