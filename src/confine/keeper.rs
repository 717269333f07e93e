//! The keeper, and the free process that stands in for a command while the keeper runs it.
//!
//! The first command of a worktree starts the keeper. That carries the command's marker, so the sweep at the end of the
//! run or the check ends it too.

use super::handover::{self, Reply, Request};
use super::own_folder::OwnFolder;
use super::scope::PROGRAM;
use super::{Policy, Scope, signing, system, variables};
use crate::os::sweep::MARKER;
use crate::os::{files, marks, spawn};
use crate::protocol::{CONFINED_VARIABLE, Env, SCRIPT_VARIABLE};
use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// A stand-in that was stopped halfway must not hold up the other commands.
const REQUEST_PATIENCE: Duration = Duration::from_secs(10);

/// Has the keeper run a program with this process's streams, folder and variables. If this process dies, so does that.
pub fn run(scope: &Scope, program: OsString, arguments: Vec<OsString>) -> Result<u8> {
    let env = Env::of_this_process();
    let own = OwnFolder::of(scope)?;
    let keeper = connect(scope, &env, &own).context("The command was not run, since it could not be confined")?;

    let folder = std::env::current_dir()?.into();
    let request = Request { program, arguments, variables: variables::of_command(scope, &env, &own), folder };

    handover::send_own_streams(&keeper)?;
    handover::send_line(&keeper, &request)?;
    let reply: Reply = handover::read_line(&keeper).context("The process that confines this command was ended")?;
    reply.map_err(anyhow::Error::msg)
}

fn connect(scope: &Scope, env: &Env, own: &OwnFolder) -> Result<UnixStream> {
    // Commands that start together must find one keeper.
    let turn = File::options().append(true).open(own.lock())?;
    turn.lock()?;
    let socket = own.socket(scope);
    if let Ok(keeper) = UnixStream::connect(&socket) {
        return Ok(keeper);
    }
    files::absent_is_fine(fs::remove_file(&socket))?;
    let listener = UnixListener::bind(&socket).with_context(|| format!("Cannot listen at {}", socket.display()))?;
    start(scope, env, listener)?;
    if let Err(error) = signing::prepare(scope, env) {
        // The command may be the very one that mends this, so it still runs.
        writeln!(std::io::stderr(), "offshoot: signing with gpg may fail: {error:#}")?;
    }
    own.remove_outlived();
    Ok(UnixStream::connect(&socket)?)
}

fn start(scope: &Scope, env: &Env, listener: UnixListener) -> Result<()> {
    scope.create_missing(env);
    let policy = Policy::of(scope, env)?;
    let mut keeper = system::command(&policy, PROGRAM.as_os_str());
    keeper.args(["confined", "keep"]).current_dir("/").env_remove(SCRIPT_VARIABLE).env(CONFINED_VARIABLE, "1");
    keeper.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null());
    system::spawn(&policy, &mut keeper).map(drop)
}

/// The keeper's whole life. Its stdin is the socket that it listens on.
pub fn keep() -> Result<()> {
    // It must outlive the group of the command that started it, which a time limit kills whole.
    rustix::process::setsid()?;
    let listener = UnixListener::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    for stand_in in listener.incoming() {
        let stand_in = stand_in?;
        match start_command(&stand_in) {
            Ok(command) => attend(command, stand_in),
            // Nobody is left to tell if this fails.
            Err(error) => drop(handover::send_line(&stand_in, &Reply::Err(format!("{error:#}")))),
        }
    }
    Ok(())
}

fn start_command(stand_in: &UnixStream) -> Result<Child> {
    stand_in.set_read_timeout(Some(REQUEST_PATIENCE))?;
    let [stdin, stdout, stderr] = handover::receive_streams(stand_in)?;
    let request: Request = handover::read_line(stand_in).context("The command did not arrive whole")?;
    stand_in.set_read_timeout(None)?;
    let marker = request.variables.iter().find(|(name, _)| name == MARKER).map(|(_, marker)| marker.to_string_lossy());

    let mut command = Command::new(&request.program);
    command.args(&request.arguments).current_dir(&request.folder).env_clear().envs(request.variables.clone());
    command.stdin(stdin).stdout(stdout).stderr(stderr).process_group(0);
    // A check shares the keeper of its set-up, and not its marker.
    let started = marks::passing_on(&marker.unwrap_or_default(), || spawn::start(&mut command));
    started.with_context(|| format!("Cannot start {}", request.program.display()))
}

/// Reports the command's end. If the stand-in goes first, the command was aborted or ran out of time.
fn attend(mut command: Child, stand_in: UnixStream) {
    let group = Pid::from_child(&command);
    let stand_in = Arc::new(stand_in);
    let has_ended = Arc::new(AtomicBool::new(false));
    std::thread::spawn({
        let stand_in = stand_in.clone();
        let has_ended = has_ended.clone();
        move || {
            // Nothing more is sent, so this returns when the stand-in has gone.
            (&*stand_in).read_exact(&mut [0]).ok();
            if !has_ended.load(Ordering::SeqCst) {
                kill_process_group(group, Signal::KILL).ok();
            }
        }
    });
    std::thread::spawn(move || {
        let status = command.wait().map_err(|error| error.to_string());
        has_ended.store(true, Ordering::SeqCst);
        let reply: Reply = status.map(|status| status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8);
        handover::send_line(&stand_in, &reply).ok();
    });
}
