//! Runs one of the user's commands as the agent itself runs: behind its launcher, and in its environment. Every call
//! blocks, and ends with its job.

use super::check_turn::CheckTurn;
use super::denials::Denials;
use super::logged::{self, Ended};
use crate::driver::Launch;
use crate::environment;
use crate::home::{Home, config::Config};
use crate::model::{Activity, Agent, Caveat, Check, LeftRunning, derived_id};
use crate::os::job::{Job, marker_beside};
use crate::os::{
    platform,
    sweep::{survey, sweep},
};
use crate::protocol::{Env, WorktreeBounds};
use crate::store::logs::Recording;
use crate::wording::{excerpt, text::Size};
use crate::workspace::land::gate::{ITEM_VARIABLE, Shell};
use crate::workspace::worktree::Worktree;
use anyhow::Result;
use std::sync::Arc;
use std::time::SystemTime;
use tokio::runtime::Handle;

/// How much of a failure's output is stored and reported.
const REPORTED: Size = Size { bytes: 2000, lines: 40 };
/// A longer variable keeps a command from starting on Windows.
const ITEM_VARIABLE_BYTES: usize = 30_000;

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

    pub fn verdict(&self, command: &str) -> Check {
        let output = if self.succeeded() { String::new() } else { self.excerpt() };
        Check {
            command: command.into(),
            passed: self.succeeded(),
            exit_code: self.exit_code,
            attempts: 1,
            output,
            caveats: self.caveats.clone(),
            ..Check::default()
        }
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
            on_progress: Arc::new(drop),
        }
    }

    pub fn with_progress(self, on_progress: impl Fn(Activity) + Send + Sync + 'static) -> UserShell {
        UserShell { on_progress: Arc::new(on_progress), ..self }
    }

    /// In the scratch worktree, or else where the agent works.
    fn launch(&self, agent: &Agent, scratch: Option<&Worktree>) -> Result<Launch> {
        let mut launch = Launch::of(agent, self.env.clone());
        if let Some((scratch, plan)) = scratch.zip(agent.spec.worktree.as_ref()) {
            launch.cwd = scratch.path.join(&plan.subfolder).components().collect();
            crate::os::files::create_folder(&launch.cwd)?;
        }
        Ok(launch)
    }

    fn run(&self, kind: &str, line: &str, agent: &Agent, scratch: Option<&Worktree>, marker: &str) -> Result<Outcome> {
        let launch = self.launch(agent, scratch)?;
        let mut shell = platform::shell(&agent.spec.launcher, line);
        launch.own_env().apply_to(shell.current_dir(&launch.cwd).as_std_mut());
        // In a variable, a batch's item stays text, however the command quotes it.
        let item = agent.item.as_ref().filter(|item| item.text.len() <= ITEM_VARIABLE_BYTES);
        shell.envs(item.map(|item| (ITEM_VARIABLE, &item.text)));
        let shell = launch.scope().map(|scope| scope.confine(&shell)).unwrap_or(shell);
        self.job.go_on()?;
        let recording = Recording::begin(std::slice::from_ref(&agent.folder), &format!("{kind}: {line}"));
        let Ended { exit_code, output } = self.runtime.block_on(logged::run(shell, marker, &self.job, recording));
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
        self.run("set-up", line, agent, None, &agent.id)
    }

    /// Checks can fail each other, as over a fixed port. So one that fails beside another is run again by itself.
    pub fn run_check(&self, line: &str, agent: &Agent, scratch: Option<&Worktree>) -> Result<Outcome> {
        let (slots, limit) =
            (self.home.root().join("live").join("checks"), Config::read_or_salvage(&self.home).concurrent_checks());
        let project = agent.spec.worktree.as_ref().map_or(&agent.spec.cwd, |plan| &plan.repository);
        let (folder, bounds) =
            (slots.join(&derived_id(&[&project.to_string_lossy()])[..16]), self.launch(agent, scratch)?.bounds());
        let run = || {
            (self.on_progress)(Activity::Checking(line.into()));
            let began = SystemTime::now();
            let mut outcome = self.run("check", line, agent, scratch, self.job.marker());
            self.sweep(vec![self.job.marker().to_owned()]);
            let pass = outcome.as_mut().ok().filter(|outcome| outcome.succeeded());
            if let Some((pass, WorktreeBounds { checkout, worktree })) = pass.zip(bounds.as_ref()) {
                pass.caveats = environment::caveats(checkout, worktree, &self.env, line, began);
            }
            tracing::info!(
                agent = %agent.id,
                exit_code = outcome.as_ref().ok().and_then(|one| one.exit_code),
                "check ended"
            );
            outcome
        };
        (self.on_progress)(Activity::AwaitingChecks);
        let turn = CheckTurn::take(&slots, &folder, limit, &self.job)?;
        let outcome = run()?;
        if turn.was_alone() || outcome.succeeded() {
            return Ok(outcome);
        }
        (self.on_progress)(Activity::AwaitingChecks);
        let _alone = CheckTurn::take_alone(&folder, &self.job)?;
        run()
    }

    fn sweep(&self, markers: Vec<String>) {
        if let Some(sweep_failure) = self.runtime.block_on(sweep(markers, None)) {
            tracing::warn!(?sweep_failure, "a command has left processes");
        }
    }
}

/// What a scratch worktree's set-up leaves running must outlast each check there.
fn services_marker(job: &str) -> String {
    marker_beside(job, "set-up")
}

impl Shell for UserShell {
    fn set_up(&self, line: &str, agent: &Agent, worktree: &Worktree) -> Result<Check> {
        (self.on_progress)(Activity::SettingUp(line.into()));
        Ok(self.run("set-up", line, agent, Some(worktree), &services_marker(self.job.marker()))?.verdict(line))
    }

    fn check(&self, line: &str, agent: &Agent, worktree: &Worktree) -> Result<Check> {
        Ok(self.run_check(line, agent, Some(worktree))?.verdict(line))
    }

    fn has_services(&self) -> bool {
        self.runtime.block_on(survey(&services_marker(self.job.marker()), None)) != LeftRunning::default()
    }

    fn end(&self, marker: &str) {
        self.sweep(vec![marker.to_owned(), services_marker(marker)]);
    }
}
