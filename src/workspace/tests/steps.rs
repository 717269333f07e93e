//! The steps of an agent's way, as the supervisor calls them.

use super::*;
use crate::model::{ApplyOptions, Check};
use crate::workspace::capture::diff::{DiffStyle, Present};
use crate::workspace::land::gate::Shell;
use crate::workspace::land::queue::{self, Strictness};
use anyhow::Result;

/// Runs set-ups and checks with `sh`, and notes each command.
#[derive(Default)]
pub struct TestShell {
    pub ran: RefCell<Vec<String>>,
}

impl TestShell {
    pub fn run(&self, line: &str, folder: &Path) -> Check {
        self.ran.borrow_mut().push(line.to_owned());
        let mut command = Command::new("sh");
        isolate(&mut command, folder);
        let ended = command.args(["-ec", &format!("exec 2>&1; {line}")]).current_dir(folder).output().unwrap();
        let (passed, output) = (ended.status.success(), String::from_utf8_lossy(&ended.stdout).into_owned());
        Check { command: line.into(), passed, exit_code: ended.status.code(), attempts: 1, output, ..Check::default() }
    }
}

impl Shell for TestShell {
    fn set_up(&self, line: &str, _: &Agent, worktree: &Worktree) -> Result<Check> {
        Ok(self.run(line, &worktree.path))
    }

    fn check(&self, line: &str, _: &Agent, worktree: &Worktree) -> Result<Check> {
        Ok(self.run(line, &worktree.path))
    }

    fn end(&self, _: &str) {}
}

pub fn load(agent: &Agent) -> Result<Workspace> {
    Workspace::load(agent, &Job::default())
}

pub fn record(agent: &Agent) -> WorkspaceRecord {
    Workspace::read(agent, &Job::default()).unwrap().record
}

pub fn open(agent: &Agent) -> Result<open::Opened> {
    open::open(&mut load(agent)?)
}

pub fn ready(agent: &Agent, was_set_up: bool) -> Result<()> {
    open::ready(&mut load(agent)?, was_set_up)
}

/// Runs `line` as the check in the agent's own worktree.
pub fn check(agent: &Agent, line: &str) -> Check {
    let mut workspace = load(agent).unwrap();
    let judged =
        capture::check::run(&mut workspace, || Ok(TestShell::default().run(line, &agent.worktree_path()))).unwrap();
    land::gate::remember(&workspace, &judged.work.files, judged.holds_anywhere).unwrap();
    judged.check
}

/// The same, but the supervisor dies as the command ends.
pub fn crash_in_check(agent: &Agent, line: &str) {
    let crash = || {
        TestShell::default().run(line, &agent.worktree_path());
        anyhow::bail!("crash")
    };
    assert!(capture::check::run(&mut load(agent).unwrap(), crash).is_err_and(|error| error.to_string() == "crash"));
}

/// Returns the first note.
pub fn close(agent: &Agent, end: RunEnd) -> Result<Option<WorkspaceNote>> {
    Ok(close::close(&mut load(agent)?, end)?.into_iter().next())
}

/// Returns what came of each, and the commands that were run.
pub fn land_all(agents: &[&Agent], options: &ApplyOptions) -> (Vec<Landing>, Vec<String>) {
    let (agents, shell) = (Vec::from_iter(agents.iter().copied().cloned()), TestShell::default());
    (queue::apply(&agents, options, Strictness::Merged, &shell, &Job::default()), shell.ran.take())
}

pub fn apply(agent: &Agent) -> Landing {
    land_all(&[agent], &ApplyOptions::default()).0.remove(0)
}

pub fn undo(agent: &Agent) -> Result<Landing> {
    land::undo::undo(agent, &Job::default())
}

pub fn discard(agent: &Agent, force: bool) -> Result<Landing> {
    land::discard::discard(agent, force, &Job::default())
}

pub fn resolve(agent: &Agent) -> Result<Landing> {
    land::resolve::resolve(agent, &Job::default())
}

pub fn forget(agent: &Agent) -> Result<()> {
    remove::forget(&load(agent)?)
}

#[track_caller]
pub fn applied(agent: &Agent) -> Vec<PathBuf> {
    match apply(agent) {
        Landing::Applied { files, notes, .. } if notes.is_empty() => files,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
pub fn undone(agent: &Agent) {
    let landing = undo(agent).unwrap();
    assert!(matches!(landing, Landing::Undone { branch_error: None, .. }), "{landing:?}");
}

pub fn patch(agent: &Agent) -> String {
    let mut output = Vec::new();
    Present::of(agent, &Job::default()).unwrap().unwrap().write_patch(DiffStyle::Text, u64::MAX, &mut output).unwrap();
    String::from_utf8_lossy(&output).into_owned()
}
