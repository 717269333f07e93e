//! One look at the system's processes: which belong to these agents, and which of those are to be spared.

use super::marks;
use super::services::CommandLine;
use super::settings::{MARKER, run_job_marker, settings};
use super::title::{self, Listed};
use crate::model::LeftRunning;
use crate::protocol::{CONFINED_VARIABLE, OWN_PANE_VARIABLE, PANE_NAMES};
use anyhow::Result;
use std::collections::{BTreeSet, HashMap, HashSet};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

const MAX_DEPTH: usize = 256;
const MAX_NAMES: usize = 10;

/// A process id with its start time, which a process that reuses the id does not share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity(pub(super) Pid, pub(super) u64);

impl Identity {
    pub fn of(pid: u32) -> Option<Identity> {
        let (pid, mut system) = (Pid::from_u32(pid), System::new().ok()?);
        let details = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, details);
        system.process(pid).map(identity)
    }
}

pub fn identity(process: &Process) -> Identity {
    Identity(process.pid(), process.start_time())
}

/// Whether variables can be listed among a process's arguments.
const TITLES_MISLEAD: bool = cfg!(target_os = "macos");

fn listed(process: &Process) -> Listed<'_> {
    if TITLES_MISLEAD {
        title::separate(process.name(), process.cmd())
    } else {
        Listed { args: process.cmd(), variables: &[] }
    }
}

fn command_line(process: &Process) -> CommandLine {
    let args = listed(process).args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
    CommandLine { name: process.name().to_string_lossy().into_owned(), args }
}

fn variable<'a>(process: &'a Process, name: &str) -> Option<&'a str> {
    let mut variables = process.environ().iter().chain(listed(process).variables);
    variables.find_map(|variable| variable.to_str()?.strip_prefix(name)?.strip_prefix('='))
}

/// A job in a pane can leave its multiplexer's tree, and outlive it, and still has the variable that names it.
fn is_from_pane(process: &Process) -> bool {
    let Some(own) = variable(process, OWN_PANE_VARIABLE) else { return false };
    let is_other = |name: &&str| {
        let value = variable(process, name).filter(|value| !value.is_empty());
        value.is_some_and(|value| !own.lines().any(|line| line == format!("{name}={value}")))
    };
    PANE_NAMES.iter().any(is_other)
}

pub struct Census {
    system: System,
    /// All that the agents started, directly or not.
    found: HashSet<Pid>,
    /// Those among them that are spared with all below them.
    services: HashMap<Pid, CommandLine>,
    /// Whether the agents' commands run confined.
    has_keeper: bool,
    /// Why the second mark could not be looked for.
    pub error: Option<String>,
}

impl Census {
    /// `known` are the agents' for certain, and are never spared.
    pub fn take(agents: &[String], known: &HashSet<Identity>) -> Result<Census> {
        let mut system = System::new()?;
        let details = ProcessRefreshKind::nothing().without_tasks();
        let arguments = if TITLES_MISLEAD { UpdateKind::Always } else { UpdateKind::Never };
        let first_look = details.with_environ(UpdateKind::Always).with_cmd(arguments);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, first_look);
        let markers: Vec<_> = agents.iter().flat_map(|agent| [agent.clone(), run_job_marker(agent)]).collect();
        let carriers = marks::carriers(system.processes().keys().map(|pid| pid.as_u32()), &markers);
        let error = carriers.as_ref().err().map(|error| format!("{error:#}"));
        let mut census = Census { system, found: HashSet::new(), services: HashMap::new(), has_keeper: false, error };
        census.found = census.find(agents, known, &carriers.unwrap_or_default());
        if !census.found.is_empty() {
            let found = Vec::from_iter(census.found.iter().copied());
            let details = details.with_cmd(UpdateKind::Always);
            census.system.refresh_processes_specifics(ProcessesToUpdate::Some(&found), true, details);
            let has_keeper = census.found().any(|process| command_line(process).is_confining());
            census.has_keeper = has_keeper;
            census.services = census.find_services(known);
        }
        Ok(census)
    }

    fn parent(&self, process: &Process) -> Option<&Process> {
        // One that is younger than its child has only taken over the id.
        self.system.process(process.parent()?).filter(|parent| parent.start_time() <= process.start_time())
    }

    /// The process, then its ancestors.
    fn line<'a>(&'a self, process: &'a Process) -> impl Iterator<Item = &'a Process> {
        std::iter::successors(Some(process), |process| self.parent(process)).take(MAX_DEPTH)
    }

    fn find(&self, agents: &[String], known: &HashSet<Identity>, carriers: &HashSet<u32>) -> HashSet<Pid> {
        let agents: HashSet<_> = agents.iter().map(String::as_str).collect();
        let is_marked = |process: &&Process| {
            let is_carrier = carriers.contains(&process.pid().as_u32());
            known.contains(&identity(process))
                || match variable(process, MARKER) {
                    Some(marker) if agents.contains(marker) => true,
                    Some(marker) if marker.split_once('@').is_some_and(|(_, owner)| agents.contains(owner)) => true,
                    // A supervisor that an agent started cannot leave that agent's job object, nor can its agents.
                    Some(_) if cfg!(windows) => false,
                    _ => is_carrier,
                }
        };
        let all = || self.system.processes().values();
        let marked: HashSet<_> = all().filter(is_marked).map(Process::pid).collect();
        let depth = if marks::PARENT_IDS_HOLD { MAX_DEPTH } else { 1 };
        all()
            .filter(|process| process.status() != ProcessStatus::Zombie && process.pid().as_u32() != std::process::id())
            .filter(|process| self.line(process).take(depth).any(|one| marked.contains(&one.pid())))
            .map(Process::pid)
            .collect()
    }

    fn found(&self) -> impl Iterator<Item = &Process> {
        self.found.iter().filter_map(|pid| self.system.process(*pid))
    }

    fn find_services(&self, known: &HashSet<Identity>) -> HashMap<Pid, CommandLine> {
        let users = std::cell::LazyCell::new(|| settings().map(|given| (given.keep_running)()).unwrap_or_default());
        let service = |process: &Process| {
            let line = command_line(process);
            let is_detached = self.parent(process).is_none_or(|parent| !self.found.contains(&parent.pid()));
            let is_service = if self.is_confined(process) {
                line.is_among(&users)
            } else {
                line.is_supervisor() || line.is_service(is_detached, &users)
            };
            is_service.then_some((process.pid(), line))
        };
        self.found().filter(|process| !known.contains(&identity(process))).filter_map(service).collect()
    }

    /// A confined service would fail the user in ways that they cannot explain. Some, such as ssh-agent, hide their
    /// environment.
    fn is_confined(&self, process: &Process) -> bool {
        variable(process, CONFINED_VARIABLE).is_some() || self.has_keeper && variable(process, MARKER).is_none()
    }

    fn is_spared(&self, process: &Process) -> bool {
        let is_users = |one: &Process| is_from_pane(one) && !self.is_confined(one);
        self.line(process).any(|one| self.services.contains_key(&one.pid()) || is_users(one))
    }

    pub fn to_end(&self) -> impl Iterator<Item = &Process> {
        self.found().filter(|process| !self.is_spared(process) && !command_line(process).is_console_host())
    }

    pub fn has_service_below(&self, process: &Process) -> bool {
        let mut services = self.services.keys().filter_map(|pid| self.system.process(*pid));
        services.any(|service| self.line(service).any(|one| one.pid() == process.pid()))
    }

    /// Whether it is the child Pi, its launcher or one of Pi's own helpers, and not something that a command left.
    pub fn is_part_of(&self, root: Option<Identity>, process: &Process) -> bool {
        // In a sandbox with its own process ids, orphans go to the sandbox. They keep their command's session.
        let is_orphan = |one: &Process| {
            let session = one.session_id();
            session != Some(one.pid()) && self.parent(one).is_some_and(|parent| parent.session_id() != session)
        };
        let is_root = |one: &Process| Some(identity(one)) == root;
        self.line(process).find(|one| is_root(one) || is_orphan(one)).is_some_and(is_root)
    }

    pub fn left_running(&self, root: Option<Identity>) -> LeftRunning {
        let is_topmost = |service: &&Process| self.parent(service).is_none_or(|parent| !self.is_spared(parent));
        let services = self.services.keys().filter_map(|pid| self.system.process(*pid)).filter(is_topmost);
        let ended = self.to_end().filter(|process| !self.is_part_of(root, process));
        LeftRunning { ended: names(ended), spared: names(services) }
    }
}

fn names<'a>(processes: impl Iterator<Item = &'a Process>) -> Vec<String> {
    let lines = processes.map(command_line).filter(|line| !line.is_supervisor() && !line.is_confining());
    let names: BTreeSet<_> = lines.map(|line| line.label().chars().take(60).collect::<String>()).collect();
    let more = names.len().saturating_sub(MAX_NAMES);
    let mut names: Vec<_> = names.into_iter().take(MAX_NAMES).collect();
    if more > 0 {
        names.push(format!("and {more} more"));
    }
    names
}
