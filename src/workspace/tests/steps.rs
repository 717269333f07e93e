//! The steps of an agent's way, as the supervisor calls them.

use super::*;
use crate::change::record::WorkspaceRecord;
use crate::model::{ApplyOptions, Check, Standing};
use crate::workspace::capture::diff::{DiffStyle, Present};
use crate::workspace::check::checker::Checker;
use crate::workspace::check::own::{self, Occasion};
use crate::workspace::check::shell::{Ran, Shell};
use crate::workspace::land::queue::{self, Strictness};
use anyhow::Result;

const CRASH: &str = "The supervisor has died";

/// Runs set-ups and checks with `sh`, and notes each command.
#[derive(Default)]
pub struct TestShell {
    pub ran: RefCell<Vec<String>>,
    /// Whether it panics after a check, which leaves the place as a kill would.
    dies: bool,
    /// Whether it drops the work that was to be done afterwards, as a kill would.
    dies_afterwards: bool,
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
    fn set_up(&self, line: &str, _: &Agent, worktree: &Worktree) -> Result<Ran> {
        Ok(Ran { check: self.run(line, &worktree.path), output: String::new() })
    }

    fn check(&self, line: &str, agent: &Agent, worktree: &Worktree) -> Result<Ran> {
        let ran = self.set_up(line, agent, worktree);
        assert!(!self.dies, "{CRASH}");
        ran
    }

    fn in_turn(&self, _: &Agent, attempt: &mut dyn FnMut() -> Result<bool>) -> Result<()> {
        attempt().map(drop)
    }

    fn end(&self, _: &str) {}

    fn afterwards(&self, work: Box<dyn FnOnce() + Send>) {
        if !self.dies_afterwards {
            work();
        }
    }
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

fn check_with(agent: &Agent, line: &str, shell: &TestShell) -> Check {
    let mut agent = agent.clone();
    agent.spec.check = Some(line.into());
    let mut workspace = load(&agent).unwrap();
    workspace.record.resolving = None;
    let mut checker = Checker::new(&workspace, shell);
    own::judge(&mut workspace, &mut checker, Occasion::EndOfWork).unwrap().check
}

/// Runs `line` as the check at the end of the agent's work.
pub fn check(agent: &Agent, line: &str) -> Check {
    check_with(agent, line, &TestShell::default())
}

/// Runs that check, and the supervisor dies before it has deleted the check's files.
pub fn crash_after_check(agent: &Agent, line: &str) -> Check {
    check_with(agent, line, &TestShell { dies_afterwards: true, ..TestShell::default() })
}

/// Runs that check, and the supervisor dies as the command ends. An earlier pass may spare it that.
pub fn crash_in_check(agent: &Agent, line: &str) {
    let shell = TestShell { dies: true, ..TestShell::default() };
    if let Err(panic) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check_with(agent, line, &shell))) {
        assert_eq!(panic.downcast_ref::<String>().unwrap(), CRASH);
    }
}

/// As `offshoot check` does. Also returns the commands that were run.
pub fn recheck(agent: &Agent) -> (Landing, Vec<String>) {
    let shell = TestShell::default();
    (land::recheck::recheck(agent, &shell, &Job::default()).unwrap(), shell.ran.take())
}

/// The agent as `offshoot show` has it.
pub fn shown(agent: &Agent) -> Agent {
    let mut agents = [agent.clone()];
    outlook::refresh(&mut agents, outlook::Depth::Conflicts, &Job::default()).unwrap();
    agents[0].clone()
}

pub fn standing(agent: &Agent) -> Standing {
    shown(agent).changes.unwrap()
}

pub fn force(agent: &Agent) -> Landing {
    let agents = std::slice::from_ref(agent);
    queue::apply(agents, &ApplyOptions::default(), Strictness::Nothing, &TestShell::default(), &Job::default())
        .remove(0)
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
    match land::undo::undo(std::slice::from_ref(agent), false, &Job::default()).remove(0) {
        Landing::Failed(error) => anyhow::bail!(error),
        landing => Ok(landing),
    }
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
