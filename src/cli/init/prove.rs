//! Proves commands in the checkout's scratch worktree, which is made anew for that and removed afterwards.

use super::optional;
use super::propose::Steps;
use super::spoil::spoil;
use crate::cli::{follow, output};
use crate::home::Home;
use crate::model::{Agent, AgentId, Check, Spec, WorktreeFrom};
use crate::os::job::{Cancelled, Job};
use crate::os::platform::Terminations;
use crate::protocol::Env;
use crate::supervisor::jobs::UserShell;
use crate::wording::{Reader, check, text, workspace as wording};
use crate::workspace::git::Git;
use crate::workspace::git::checkout::Snapshot;
use crate::workspace::journal;
use crate::workspace::land::gate::Shell;
use crate::workspace::worktree::scratch::Scratch;
use crate::workspace::worktree::{place, plan};
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

/// `spec` has the other commands, and no worktree yet. Returns the steps of the check that have passed.
pub async fn prove(home: &Home, storage: PathBuf, mut spec: Spec, steps: Steps) -> Result<Steps> {
    let env = Arc::new(Env::of_this_process());
    let job = Job::of_request("init").with_env(env.clone());
    let shell = UserShell::new(&job, home, env);
    let proving = job.run(move |job| {
        let (mut plan, _) = plan::plan(&spec.cwd, "init", WorktreeFrom::Working, true, job)?;
        let mut scratch = Scratch::take(&storage, &Git::of_checkout(&plan.repository, job))?;
        place::mind_launcher(&mut plan, &spec.launcher);
        spec.worktree = Some(plan);
        scratch.earlier_marker().iter().for_each(|marker| shell.end(marker));
        scratch.remove()?;
        let proof =
            try_commands(&mut scratch, &Agent { id: AgentId::random(), spec, ..Agent::default() }, &shell, steps);
        shell.end(job.marker());
        let removed = scratch.remove();
        if let Ok(Some(Check { command, exit_code, output, .. })) = &removed {
            output::print(text::plain(&check::failure("teardown", command, *exit_code, output)))?;
        }
        let steps = proof?;
        removed.map(|_| steps)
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

/// Says what it is about to do, and returns how long that took.
fn timed<T>(doing: &str, step: impl FnOnce() -> Result<T>) -> Result<(T, String)> {
    output::tell(&format!("{doing}…"));
    let began = Instant::now();
    Ok((step()?, format!("{:.1} s", began.elapsed().as_secs_f64())))
}

fn ensure_passed(what: &str, Check { command, passed, exit_code, output, .. }: &Check) -> Result<()> {
    ensure!(passed, check::failure(what, command, *exit_code, output));
    Ok(())
}

fn try_commands(scratch: &mut Scratch, agent: &Agent, shell: &UserShell, steps: Steps) -> Result<Steps> {
    let (spec, user) = (&agent.spec, scratch.worktree.user.clone());
    let (notes, time) = timed("Making a scratch worktree", || {
        let files = journal::while_whole(&user, || Snapshot::of(&user, WorktreeFrom::Working, "HEAD"))?;
        Ok([files.notes, scratch.show(&files.commits, spec, files.ignored)?].concat())
    })?;
    output::print(format!("A worktree of your files was made, in {time}."))?;
    notes.iter().try_for_each(|note| output::print(text::plain(&wording::note(note, agent, Reader::Shell))))?;
    let worktree = &scratch.worktree;
    if let Some(line) = &spec.setup {
        let (outcome, time) = timed("Running the set-up", || shell.set_up(line, agent, worktree))?;
        ensure_passed("set-up", &outcome)?;
        output::print(format!("The set-up worked, in {time}."))?;
    }
    let steps = optional::try_each(steps, |line| shell.check(line, agent, worktree))?;
    let line = &steps.proved_line();
    let check = |doing| timed(doing, || shell.check(line, agent, worktree));
    let (verdict, time) = check("Running the check")?;
    ensure_passed("check", &verdict)?;
    ensure!(verdict.caveats.is_empty(), check::describe(&verdict));
    output::print(format!("The check passed, in {time}."))?;

    let spoiled = spoil(&worktree.path, &worktree.tracked_files()?)?;
    if spoiled == 0 {
        output::print("No source file was found to spoil, so it is not known whether the check can fail.")?;
        return Ok(steps);
    }
    let (verdict, time) = check("Running the check on spoiled source")?;
    ensure!(
        !verdict.passed,
        "The check still passes once the worktree's source is spoiled, so it would pass any change. It may test \
         nothing, or your checkout, or an installed copy."
    );
    output::print(format!("It failed, as it should, once the source was spoiled, in {time}."))?;
    Ok(steps)
}
