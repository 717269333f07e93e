//! Runs one of the user's commands as the agent itself runs: behind its launcher, and in its environment. Every call
//! blocks, and ends with its job.

use super::check_turn::{self, CheckTurn};
use super::denials::Denials;
use super::logged::{self, Ended};
use crate::driver::Launch;
use crate::environment;
use crate::home::{Home, config::Config};
use crate::model::{Activity, Agent, Caveat, Check};
use crate::os::job::{Job, marker_beside};
use crate::os::{platform, sweep::sweep};
use crate::protocol::{Env, WorktreeBounds};
use crate::store::logs::Recording;
use crate::wording::{excerpt, text::Size};
use crate::workspace::check::item;
use crate::workspace::check::shell::{Ran, Shell};
use crate::workspace::worktree::Worktree;
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};
use tokio::runtime::Handle;

/// How much of a failure's output is stored and reported.
const REPORTED: Size = Size { bytes: 2000, lines: 40 };
/// A longer variable keeps a command from starting on Windows.
const ITEM_VARIABLE_BYTES: usize = 30_000;

#[derive(Clone, Copy, PartialEq)]
enum Step {
    SetUpForRun,
    SetUpForCheck,
    Check,
}

pub struct Outcome {
    pub exit_code: Option<i32>,
    /// Stdout and stderr together, as far as the log has them.
    pub output: String,
    caveats: Vec<Caveat>,
}

impl Outcome {
    pub fn succeeded(&self) -> bool {
        self.exit_code == Some(0)
    }

    pub fn excerpt(&self) -> String {
        excerpt::of(&self.output, REPORTED)
    }

    fn into_ran(self, command: &str) -> Ran {
        let check = Check {
            command: command.into(),
            passed: self.succeeded(),
            exit_code: self.exit_code,
            attempts: 1,
            output: if self.succeeded() { String::new() } else { self.excerpt() },
            caveats: self.caveats,
            ..Check::default()
        };
        Ran { check, output: self.output }
    }
}

#[derive(Clone)]
pub struct UserShell {
    pub job: Job,
    home: Home,
    /// That of whoever asked.
    env: Arc<Env>,
    runtime: Handle,
    pub denials: Denials,
    /// The folders of all the agents whose changes are being checked together.
    log_folders: Arc<Mutex<Vec<PathBuf>>>,
    on_progress: Arc<dyn Fn(Activity) + Send + Sync>,
}

impl UserShell {
    pub fn new(job: &Job, home: &Home, env: Arc<Env>) -> UserShell {
        UserShell {
            job: job.clone(),
            home: home.clone(),
            env,
            runtime: Handle::current(),
            denials: Denials::default(),
            log_folders: Arc::default(),
            on_progress: Arc::new(drop),
        }
    }

    pub fn with_progress(self, on_progress: impl Fn(Activity) + Send + Sync + 'static) -> UserShell {
        UserShell { on_progress: Arc::new(on_progress), ..self }
    }

    /// In the place of a check, or else where the agent works.
    fn launch(&self, agent: &Agent, place: Option<&Worktree>) -> Result<Launch> {
        let mut launch = Launch::of(agent, self.env.clone());
        if let Some((place, plan)) = place.zip(agent.spec.worktree.as_ref()) {
            launch.cwd = place.path.join(&plan.subfolder).components().collect();
            crate::os::files::create_folder(&launch.cwd)?;
        }
        Ok(launch)
    }

    fn run(&self, step: Step, line: &str, agent: &Agent, place: Option<&Worktree>, marker: &str) -> Result<Outcome> {
        let launch = self.launch(agent, place)?;
        let mut shell = platform::shell(&agent.spec.launcher, line);
        launch.own_env().apply_to(shell.current_dir(&launch.cwd).as_std_mut());
        // In a variable, a batch's item stays text, however the command quotes it.
        let item = agent.item.as_ref().filter(|item| item.text.len() <= ITEM_VARIABLE_BYTES);
        shell.envs(item.map(|item| (item::VARIABLE, &item.text)));
        // Many test runners would otherwise watch for changes, or wait for a key.
        shell.envs((step == Step::Check).then_some(("CI", "true")));
        let shell = launch.scope().map(|scope| scope.confine(&shell)).unwrap_or(shell);
        self.job.go_on()?;
        let kind = if step == Step::Check { "check" } else { "set-up" };
        let seconds = Config::read_or_salvage(&self.home).check_seconds();
        // A run has its own limit.
        let limit =
            Duration::try_from_secs_f64(seconds).ok().filter(|limit| step != Step::SetUpForRun && !limit.is_zero());
        let mut folders = self.log_folders.lock().unwrap_or_else(PoisonError::into_inner).clone();
        if folders.is_empty() {
            folders.push(agent.folder.clone());
        }
        let recording = Recording::begin(&folders, &format!("{kind}: {line}"));
        let Ended { exit_code, output } =
            self.runtime.block_on(logged::run(shell, marker, &self.job, limit, recording));
        let mut outcome = Outcome { exit_code, output, caveats: Vec::new() };
        if !outcome.succeeded() {
            self.denials.explain(&launch, &mut outcome.output);
        }
        if let Some(WorktreeBounds { checkout, worktree }) = launch.bounds() {
            environment::restore_users(&checkout, &worktree, &self.env)?;
        }
        self.job.go_on().map(|()| outcome)
    }

    /// What it leaves running, such as a database, stays until the run ends.
    pub fn set_up_for_run(&self, line: &str, agent: &Agent) -> Result<Outcome> {
        self.run(Step::SetUpForRun, line, agent, None, &agent.id)
    }

    /// For an agent without a worktree, whose template has a check.
    pub fn check_in_users_files(&self, agent: &Agent) -> Result<Ran> {
        let line = agent.spec.check.as_deref().context("It has no check")?;
        let mut ran = None;
        self.in_turn(agent, &mut || Ok(ran.insert(self.run_check(line, agent, None)?).check.passed))?;
        ran.context("The check was not run")
    }

    fn run_check(&self, line: &str, agent: &Agent, place: Option<&Worktree>) -> Result<Ran> {
        (self.on_progress)(Activity::Checking(line.into()));
        let began = SystemTime::now();
        let outcome = self.run(Step::Check, line, agent, place, self.job.marker());
        self.sweep(vec![self.job.marker().to_owned()]);
        let mut outcome = outcome?;
        let bounds = self.launch(agent, place)?.bounds().filter(|_| outcome.succeeded());
        if let Some(WorktreeBounds { checkout, worktree }) = bounds {
            outcome.caveats = environment::caveats(&checkout, &worktree, &self.env, line, began);
        }
        tracing::info!(agent = %agent.id, exit_code = outcome.exit_code, "check ended");
        Ok(outcome.into_ran(line))
    }

    fn sweep(&self, markers: Vec<String>) {
        if let Some(sweep_failure) = self.runtime.block_on(sweep(markers, None)) {
            tracing::warn!(?sweep_failure, "a command has left processes");
        }
    }
}

/// What a set-up leaves running must outlast the check that follows it.
fn services_marker(job: &str) -> String {
    marker_beside(job, "set-up")
}

impl Shell for UserShell {
    fn set_up(&self, line: &str, agent: &Agent, worktree: &Worktree) -> Result<Ran> {
        (self.on_progress)(Activity::SettingUp(line.into()));
        Ok(self
            .run(Step::SetUpForCheck, line, agent, Some(worktree), &services_marker(self.job.marker()))?
            .into_ran(line))
    }

    fn check(&self, line: &str, agent: &Agent, worktree: &Worktree) -> Result<Ran> {
        self.run_check(line, agent, Some(worktree))
    }

    fn in_turn(&self, agent: &Agent, attempt: &mut dyn FnMut() -> Result<bool>) -> Result<()> {
        let slots = check_turn::slots_folder(&self.home);
        let limit = Config::read_or_salvage(&self.home).concurrent_checks();
        let folder = check_turn::project_folder(&self.home, agent);
        (self.on_progress)(Activity::AwaitingChecks);
        let turn = CheckTurn::take(&slots, &folder, limit, &self.job)?;
        (self.on_progress)(Activity::Checking(agent.spec.check.clone().unwrap_or_default()));
        let has_passed = attempt()?;
        if turn.was_alone() || has_passed {
            return Ok(());
        }
        (self.on_progress)(Activity::AwaitingChecks);
        let _alone = CheckTurn::take_alone(&folder, &self.job)?;
        attempt().map(drop)
    }

    fn log_for(&self, agent_folders: Vec<PathBuf>) {
        *self.log_folders.lock().unwrap_or_else(PoisonError::into_inner) = agent_folders;
    }

    fn end(&self, marker: &str) {
        self.sweep(vec![marker.to_owned(), services_marker(marker)]);
    }

    fn afterwards(&self, work: Box<dyn FnOnce() + Send>) {
        // As the runtime ends, it waits for work that has begun, and drops the rest.
        let (report, has_begun) = std::sync::mpsc::channel();
        self.runtime.spawn_blocking(move || {
            report.send(()).ok();
            work();
        });
        has_begun.recv().ok();
    }
}
