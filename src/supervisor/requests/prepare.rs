//! The slow part of a request: reading files and asking git, off the supervisor's task.

use crate::home::Home;
use crate::home::config::{Config, Isolation};
use crate::launch::{self, Plan};
use crate::model::{Actor, Agent, AgentId, PlanNote, RunId, short_id, short_item_id};
use crate::os::{clock::within, job::Job};
use crate::protocol::request::{Abandon, Fork, PrestartFork, PrestartSpawn, Request, Spawn, TemplateModel};
use crate::protocol::{Caller, ShellOrder};
use crate::state::{check_message, check_name};
use crate::store;
use crate::wording::workspace::plan_note;
use crate::workspace::worktree;
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::time::Duration;

/// The client's later requests wait behind this one.
const PATIENCE: Duration = Duration::from_secs(120);

pub enum Work {
    Plain(Request),
    TemplateModel(Option<String>),
    /// An agent that is still being asked for, and a fork's copy of the conversation.
    Prestart(Box<Planned>, Option<PathBuf>),
    Start(Box<Planned>, Box<SpawnOrder>),
}

/// How a new agent would be launched.
pub struct Planned {
    pub id: AgentId,
    pub config: Config,
    pub plan: Plan,
    pub caller: Caller,
    /// The tool call that asks for it.
    pub call: String,
    /// A fork's last inherited entry.
    pub tip: Option<String>,
    pub worktree_notes: Vec<PlanNote>,
}

impl Planned {
    /// The agent may take the id of a prestart, and its branch ends in that id.
    pub fn branch_for(&self, branch: &str, id: &AgentId) -> String {
        branch
            .strip_suffix(short_id(&self.id))
            .map_or_else(|| branch.to_owned(), |stem| format!("{stem}{}", short_id(id)))
    }

    pub fn start_from(&mut self, first: &Agent) {
        let Some(plan) = &mut self.plan.spec.worktree else { return };
        plan.on_top_of = Some(first.address());
        self.worktree_notes.retain(|note| matches!(note, PlanNote::IgnoredBehind(_)));
        if self.plan.spec.is_read_only() {
            self.worktree_notes.clear();
        }
        self.worktree_notes.insert(0, PlanNote::OnTopOf(first.name.clone()));
    }

    pub fn notes_for(&self, id: &AgentId) -> Vec<String> {
        let describe = |note: &PlanNote| match note {
            PlanNote::Branch { branch, from } => {
                plan_note(&PlanNote::Branch { branch: self.branch_for(branch, id), from: *from })
            }
            other => plan_note(other),
        };
        self.plan.notes().chain(self.worktree_notes.iter().map(describe)).collect()
    }
}

/// What a new agent is to do.
pub struct SpawnOrder {
    pub run: RunId,
    pub name: String,
    pub message: String,
    pub by: Actor,
    /// A fork's copy of the conversation.
    pub snapshot: Option<PathBuf>,
    pub shell: Option<ShellOrder>,
    pub first: Option<First>,
}

/// The agent whose changes it is to start from.
pub enum First {
    /// One of this parent's, by its name or id.
    Named(String),
    Stored(Box<Agent>),
}

type Preparation = Box<dyn FnOnce(&Job) -> Result<Work> + Send>;

pub async fn prepare(home: &Home, parent: &str, request: Request) -> Result<Work> {
    let home = home.clone();
    let work: Preparation = match request {
        Request::TemplateModel(call) => Box::new(move |_| template_model(&home, *call)),
        Request::PrestartSpawn(call) => Box::new(move |job| prestart_spawn(&home, *call, job)),
        Request::PrestartFork(call) => Box::new(move |_| prestart_fork(&home, *call)),
        Request::Spawn(call) => Box::new(move |job| spawn(&home, *call, job)),
        Request::Fork(call) => Box::new(move |job| fork(&home, *call, job)),
        other => return Ok(Work::Plain(other)),
    };
    // A task of its own, so that git is also ended if the client leaves first.
    let (job, (sender, done)) = (Job::of_request(parent), tokio::sync::oneshot::channel());
    let _cancel = CancelOnDrop(job.clone());
    tokio::spawn(async move { sender.send(job.run(work).await).is_ok() });
    within(PATIENCE, done).await.context(
        "Reading the configuration, the templates and the repository took over two minutes, so nothing was started. \
         See whether `git status` works here.",
    )??
}

struct CancelOnDrop(Job);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

fn template_model(home: &Home, TemplateModel { template, cwd, trust }: TemplateModel) -> Result<Work> {
    Ok(Work::TemplateModel(launch::find_template(home, &Config::read(home)?, &template, &cwd, trust)?.model))
}

fn prestart_spawn(
    home: &Home,
    PrestartSpawn { call, name, options, caller }: PrestartSpawn,
    job: &Job,
) -> Result<Work> {
    // Its start is not known before the call.
    if options.from.is_some() {
        return Ok(Work::Plain(Abandon { calls: vec![call] }.into()));
    }
    let (id, config) = (AgentId::random(), Config::read(home)?);
    let mut plan = launch::plan_fresh(home, &config, &caller, &options)?;
    // Only a plain child is cheap enough to start on a guess. A set-up command must precede Pi, and follow the call.
    let is_plain = !plan.wants_worktree && plan.spec.extensions.is_empty();
    if name.is_none() && !is_plain || plan.wants_worktree && plan.spec.setup.is_some() {
        return Ok(Work::Plain(Abandon { calls: vec![call] }.into()));
    }
    let worktree_notes =
        name.map_or(Ok(Vec::new()), |name| plan_worktree(&mut plan, &config, check_name(&name)?, short_id(&id), job))?;
    Ok(Work::Prestart(Box::new(Planned { id, config, plan, caller, call, tip: None, worktree_notes }), None))
}

fn prestart_fork(home: &Home, PrestartFork { call, snapshot, tip, fork, caller }: PrestartFork) -> Result<Work> {
    let config = Config::read(home)?;
    let plan = launch::plan_fork(&config, &caller, fork);
    Ok(Work::Prestart(
        Box::new(Planned { id: AgentId::random(), config, plan, caller, call, tip, worktree_notes: Vec::new() }),
        Some(snapshot),
    ))
}

fn plan_worktree(plan: &mut Plan, config: &Config, name: &str, short_id: &str, job: &Job) -> Result<Vec<PlanNote>> {
    if !plan.wants_worktree {
        return Ok(Vec::new());
    }
    let label = format!("{name}-{short_id}");
    let (mut worktree, mut notes) =
        worktree::plan::plan(&plan.spec.cwd, &label, plan.worktree_from, plan.spec.is_set_up(), job)?;
    worktree::plan::leave_out_copies(&mut notes, &worktree.repository, &plan.spec.copy)?;
    worktree::place::follow_settings(&mut worktree, config.worktree_dir(), &plan.spec.launcher);
    plan.spec.worktree = Some(worktree);
    Ok(notes)
}

fn spawn(home: &Home, request: Spawn, job: &Job) -> Result<Work> {
    let Spawn { run, call, name, message, mut options, caller, on_top_of, by, shell } = request;
    let (id, mut config) =
        (shell.as_ref().map_or_else(AgentId::random, |shell| shell.agent.clone()), Config::read(home)?);
    let is_item = shell.as_ref().is_some_and(|shell| shell.item.is_some());
    if is_item {
        config.isolation = Some(Isolation::Shared);
    }
    let name = check_name(&name)?.to_owned();
    check_message(&message)?;
    let first = match on_top_of {
        Some(address) => {
            let first = store::agent_at(&config.storage(home), &address)?;
            options.from = Some(address.id.to_string());
            Some(First::Stored(Box::new(first)))
        }
        None => options.from.clone().map(First::Named),
    };
    let mut plan = launch::plan_fresh(home, &config, &caller, &options)?;
    shell.iter().for_each(|shell| plan.obey(shell));
    let worktree_notes =
        plan_worktree(&mut plan, &config, &name, if is_item { short_item_id(&id) } else { short_id(&id) }, job)?;
    let by = if shell.is_some() { Actor::Terminal } else { by.unwrap_or(Actor::Model) };
    let order = SpawnOrder { run, name, message, by, snapshot: None, shell, first };
    Ok(Work::Start(Box::new(Planned { id, config, plan, caller, call, tip: None, worktree_notes }), Box::new(order)))
}

fn fork(home: &Home, request: Fork, job: &Job) -> Result<Work> {
    let Fork { run, call, task, by, worktree, snapshot, tip, fork, caller } = request;
    let (id, config) = (AgentId::random(), Config::read(home)?);
    check_message(&task)?;
    let order = SpawnOrder {
        run,
        name: launch::fork_name(fork.kind, &task),
        message: task,
        by,
        snapshot: Some(snapshot),
        shell: None,
        first: None,
    };
    let mut plan = launch::plan_fork(&config, &caller, fork);
    if worktree {
        plan.move_to_worktree(home, &config, &caller)?;
    }
    let worktree_notes = plan_worktree(&mut plan, &config, &order.name, short_id(&id), job)?;
    Ok(Work::Start(Box::new(Planned { id, config, plan, caller, call, tip, worktree_notes }), Box::new(order)))
}
