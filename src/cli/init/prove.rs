//! Proves commands in clean places, as every later check has them.

use super::optional;
use super::propose::Steps;
use super::spoil::spoil;
use crate::cli::{follow, output};
use crate::home::{Home, config::Config};
use crate::model::{Agent, AgentId, Check, Spec, Staged, WorkspaceNote, WorktreeFrom};
use crate::os::job::{Cancelled, Job};
use crate::os::platform::Terminations;
use crate::protocol::Env;
use crate::supervisor::jobs::{Denials, UserShell};
use crate::wording::{Reader, check, text, workspace as wording};
use crate::workspace::check::place::{self as check_place, Place};
use crate::workspace::check::shell::Shell;
use crate::workspace::check::storage::ChecksFolder;
use crate::workspace::git::checkout::Snapshot;
use crate::workspace::git::{Git, TOP};
use crate::workspace::journal;
use crate::workspace::worktree::{place, plan};
use anyhow::{Context, Result, ensure};
use std::sync::Arc;
use std::time::Instant;

/// `spec` has the other commands, and no worktree yet. Returns the steps of the check that have passed, and adds to
/// `denials` what confinement kept the commands from doing.
pub async fn prove(home: &Home, config: &Config, mut spec: Spec, steps: Steps, denials: &Denials) -> Result<Steps> {
    let env = Arc::new(Env::of_this_process());
    let job = Job::of_request("init").with_env(env.clone());
    let mut shell = UserShell::new(&job, home, env);
    shell.denials = denials.clone();
    let storage = config.storage(home);
    let dir = config.worktree_dir();
    let proving = job.run(move |job| {
        let (mut plan, _) = plan::plan(&spec.cwd, "init", WorktreeFrom::Working, true, job)?;
        let user = Git::of_checkout(&plan.repository, job);
        place::follow_settings(&mut plan, dir, &spec.launcher);
        spec.worktree = Some(plan);
        let agent = Agent { id: AgentId::random(), spec, ..Agent::default() };
        Trial { folder: ChecksFolder::of(&storage, &user.folder), user, agent, shell }.run(steps)
    });
    let (mut proving, mut terminations) = (std::pin::pin!(proving), Terminations::listen());
    tokio::select! {
        proof = &mut proving => return proof,
        () = follow::ctrl_c() => {}
        () = terminations.next() => {}
    }
    job.cancel();
    // It must end first, since it removes its worktree.
    drop(proving.await);
    Err(Cancelled).context("The commands were not proved")
}

struct Timed<T> {
    result: T,
    /// Such as `1.5 s`.
    time: String,
}

/// Says what it is about to do.
fn timed<T>(doing: &str, step: impl FnOnce() -> Result<T>) -> Result<Timed<T>> {
    output::tell(&format!("{doing}…"));
    let began = Instant::now();
    let result = step()?;
    Ok(Timed { result, time: format!("{:.1} s", began.elapsed().as_secs_f64()) })
}

fn ensure_passed(what: &str, Check { command, passed, exit_code, output, .. }: &Check) -> Result<()> {
    ensure!(passed, check::failure(what, command, *exit_code, output));
    Ok(())
}

struct Trial {
    folder: ChecksFolder,
    user: Git,
    agent: Agent,
    shell: UserShell,
}

impl Trial {
    /// The user's uncommitted files lie staged on their last commit, as an agent's changes would.
    fn run(&self, steps: Steps) -> Result<Steps> {
        let user = &self.user;
        let files = journal::while_whole(user, || Snapshot::of(user, WorktreeFrom::Working, "HEAD"))?;
        self.print_notes(&files.notes)?;
        let mut staged = Staged { base: files.commits.clone(), files: files.commits };
        staged.base.extend(files.head.map(|head| (TOP.into(), head)));
        let (steps, untouched) = self.in_new_place(&staged, |place| self.try_steps(place, steps))?;
        let first = untouched.map_or_else(|| self.check_anew(&staged, &steps), Ok)?;
        let (steps, Timed { result: verdict, time }) = self.or_usual_tests(&staged, steps, first)?;
        ensure_passed("check", &verdict)?;
        ensure!(verdict.caveats.is_empty(), check::describe(&verdict));
        output::print(format!("The check passed, in {time}."))?;
        self.in_new_place(&staged, |place| self.prove_failure(place, &steps.proved_line()))?;
        Ok(steps)
    }

    /// CI's way to run the tests may need more than this machine has. If both ways fail, CI's failure counts.
    fn or_usual_tests(&self, staged: &Staged, steps: Steps, first: Timed<Check>) -> Result<(Steps, Timed<Check>)> {
        let Some(usual) = steps.with_usual_tests().filter(|_| !first.result.passed) else { return Ok((steps, first)) };
        output::tell(&format!("That failed. Trying `{}` for the tests…", text::plain(&usual.proved_line())));
        let second = self.check_anew(staged, &usual)?;
        if !second.result.passed {
            return Ok((steps, first));
        }
        optional::report_left_out(&Check { command: steps.proved_line(), ..first.result })?;
        Ok((usual, second))
    }

    fn in_new_place<T>(&self, staged: &Staged, work: impl FnOnce(&Place) -> Result<T>) -> Result<T> {
        output::tell("Making a clean worktree…");
        let visit = check_place::visit(&self.folder, &self.user, &self.agent, staged, &self.shell, work)?;
        if let Some(Check { command, exit_code, output, .. }) = &visit.teardown_failure {
            output::print(text::plain(&check::failure("teardown", command, *exit_code, output)))?;
        }
        Ok(visit.result)
    }

    fn print_notes(&self, notes: &[WorkspaceNote]) -> Result<()> {
        notes.iter().try_for_each(|note| output::print(text::plain(&wording::note(note, &self.agent, Reader::Shell))))
    }

    /// Returns how long it took, if there is one.
    fn set_up(&self, place: &Place) -> Result<Option<String>> {
        if self.agent.spec.setup.is_none() {
            return Ok(None);
        }
        let Timed { result: failure, time } = timed("Running the set-up", || place.set_up())?;
        failure.iter().try_for_each(|failure| ensure_passed("set-up", &failure.check))?;
        Ok(Some(time))
    }

    fn check(&self, place: &Place, line: &str) -> Result<Check> {
        Ok(self.shell.check(line, &self.agent, &place.worktree)?.check)
    }

    /// Also runs the check, unless one of its steps has left its traces in this place.
    fn try_steps(&self, place: &Place, steps: Steps) -> Result<(Steps, Option<Timed<Check>>)> {
        self.print_notes(&place.lacks)?;
        if let Some(time) = self.set_up(place)? {
            output::print(format!("The set-up worked, in {time}."))?;
        }
        let is_untouched = steps.optional.is_empty();
        let steps = optional::try_each(steps, |line| self.check(place, line))?;
        let outcome = is_untouched.then(|| self.timed_check(place, &steps)).transpose()?;
        Ok((steps, outcome))
    }

    fn check_anew(&self, staged: &Staged, steps: &Steps) -> Result<Timed<Check>> {
        self.in_new_place(staged, |place| self.set_up(place).and_then(|_| self.timed_check(place, steps)))
    }

    fn timed_check(&self, place: &Place, steps: &Steps) -> Result<Timed<Check>> {
        timed("Running the check", || self.check(place, &steps.line()))
    }

    fn prove_failure(&self, place: &Place, line: &str) -> Result<()> {
        let worktree = &place.worktree;
        if spoil(&worktree.path, &worktree.tracked_files()?)? == 0 {
            return output::print("No source file was found to spoil, so it is not known whether the check can fail.");
        }
        worktree.git().bytes(&["add", "--update"])?;
        // A set-up that builds may be what fails, as it would for a change that breaks the source.
        let passes = || Ok(place.set_up()?.is_none() && self.check(place, line)?.passed);
        let Timed { result: has_passed, time } = timed("Running the check on spoiled source", passes)?;
        ensure!(
            !has_passed,
            "The check still passes once the worktree's source is spoiled, so it would pass any change. It may test \
             nothing, or your checkout, or an installed copy."
        );
        output::print(format!("It failed, as it should, once the source was spoiled, in {time}."))
    }
}
