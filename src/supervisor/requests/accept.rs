//! Requests that bring work: new agents, and messages to existing ones. Each is stored before it is accepted.

use super::prepare::{First, Planned, SpawnOrder};
use crate::home::{Home, config::Config};
use crate::launch::models::{self, Chooser};
use crate::launch::{self, commands, confinement, installation, run_limits, unguarded};
use crate::model::{Actor, Agent, AgentId, FORMAT, Message, ParentKind, ParentSetup, Slots, Trust};
use crate::os::{files, wall_clock};
use crate::protocol::{Env, Frame, Receipt, Runtime, request};
use crate::state::{ClientId, Input, Submission, Ticket, check_first, check_message};
use crate::store;
use crate::supervisor::Supervisor;
use crate::wording::Reader;
use crate::wording::receipt::{self, Accepted};
use anyhow::{Context, Result, anyhow, ensure};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// An agent's record with one more message in it, and what it takes to accept that.
struct PlannedMessage {
    agent: Agent,
    accepted: Accepted,
    notes: Vec<String>,
    slots: Slots,
    env: Env,
}

impl Supervisor {
    pub fn folder_for(&self, config: &Config, id: &AgentId) -> PathBuf {
        config.storage(&self.home).join(crate::model::parent_key(&self.parent)).join(id)
    }

    /// The agent that a planned request describes, without a run.
    pub fn draft(&self, planned: &Planned, id: &AgentId) -> Agent {
        let mut spec = planned.plan.spec.clone();
        if let Some(worktree) = &mut spec.worktree {
            worktree.branch = planned.branch_for(&worktree.branch, id);
            worktree.folder = worktree.folder.as_ref().map(|folder| planned.branch_for(folder, id));
        }
        Agent {
            format: FORMAT,
            id: id.to_owned(),
            parent: self.parent.clone(),
            parent_file: planned.caller.session_file.clone(),
            pi: planned.caller.runtime.pi.clone().unwrap_or_default(),
            spec,
            folder: self.folder_for(&planned.config, id),
            ..Agent::default()
        }
    }

    pub fn spawn(&mut self, ticket: Ticket, mut planned: Planned, order: SpawnOrder) -> Result<()> {
        let client = ticket.client;
        let SpawnOrder { run, name, message, by, snapshot, shell, first } = order;
        let shell_env = self.take_env(client, by, planned.caller.runtime.env.clone())?;
        if let Some(agent) = self.state.accepted(&run) {
            self.reply::<request::Spawn>(ticket, Ok(self.receipt(&agent.id, Accepted::Started, &[], by)));
            return Ok(());
        }
        let first = first.map(|first| self.find_first(first, by)).transpose()?;
        first.iter().for_each(|first| planned.start_from(first));
        let prestarted = self.matching_prestart(&planned);
        let id = prestarted.clone().unwrap_or_else(|| planned.id.clone());
        let mut notes = planned.notes_for(&id);
        let mut agent = self.draft(&planned, &id);
        first.iter().try_for_each(|first| check_first(first, &agent))?;
        let Planned { config, plan, caller, call, .. } = planned;
        let fork = plan.spec.fork.as_ref().map(|fork| fork.kind);
        let may_rename = fork.is_some() || by == Actor::User || shell.as_ref().is_some_and(|shell| shell.may_rename);
        agent.name = if may_rename { self.state.free_name(&name, &id) } else { name };
        (agent.item, agent.attempt) = shell.map(|shell| (shell.item, shell.attempt)).unwrap_or_default();
        let message = Message { id: run.to_string(), text: message, by, at: wall_clock() };
        let submission =
            Submission { message, anchor: caller.anchor, limits: run_limits(&self.home, &config, &plan.spec) };
        let mut agent = self.state.plan_spawn(client, agent, submission)?;
        if let Some(kind) = fork {
            agent.unread[0].text = launch::fork_message(kind, &agent.unread[0].text);
        }
        if let Some(directions) = crate::wording::workspace::directions(&agent, first.as_ref()) {
            agent.unread[0].text += &format!("\n\n{directions}");
        }
        // A fork that was prestarted has its copy of the conversation open.
        let snapshot = snapshot.filter(|_| prestarted.is_none());
        let home = self.home.clone();
        let store = move || {
            store_spawned(&mut agent, plan.prompt.as_deref(), snapshot.as_deref())?;
            let reader = if by == Actor::Terminal { Reader::Shell } else { Reader::Pi };
            let notices = take_notices(&home, &agent, &caller.setup, reader);
            Ok((agent, notices))
        };
        self.admit(client, store, move |this, stored: Result<_>| {
            let receipt = stored.and_then(|(agent, notices)| {
                let slots = this.state.slots(config.slots());
                this.step(Input::Accept { client, agent: Box::new(agent), slots, shell_env })?;
                this.step(Input::Abandon { client, calls: vec![call] })?;
                config.warnings.into_iter().for_each(|warning| this.warn(warning));
                if by == Actor::Terminal {
                    notes.extend(notices);
                } else {
                    // They are not among the stored warnings, which the model sees in its list of agents.
                    notices.into_iter().for_each(|notice| this.send(client, Frame::Warning(notice)));
                }
                Ok(this.receipt(&id, Accepted::Started, &notes, by))
            });
            this.reply::<request::Spawn>(ticket, receipt);
        });
        Ok(())
    }

    /// The state knows more of this parent's agents than their records do.
    fn find_first(&self, first: First, by: Actor) -> Result<Agent> {
        match first {
            First::Named(target) => self.state.find(&target, by).cloned().map_err(|error| match by {
                Actor::Model => anyhow!("{error} Leave from out, unless it is to build on another agent's changes."),
                _ => error,
            }),
            First::Stored(agent) if self.state.knows(&agent.id) => Ok(self.state.agent(&agent.id).clone()),
            First::Stored(agent) => Ok(*agent),
        }
    }

    /// Stores the message and passes it on. Then `sequel` gets the receipt, or the refusal.
    pub fn send_message(
        &mut self,
        client: ClientId,
        call: request::Send,
        sequel: impl FnOnce(&mut Supervisor, Result<Receipt>) + Send + 'static,
    ) {
        let by = call.by;
        if let Some(agent) = self.state.accepted(&call.run) {
            let receipt = self.receipt(&agent.id, Accepted::Steered, &[], by);
            return sequel(self, Ok(receipt));
        }
        let PlannedMessage { agent, accepted, notes, slots, env } = match self.plan_message(client, call) {
            Ok(planned) => planned,
            Err(error) => return sequel(self, Err(error)),
        };
        let store = move || {
            store::save(&agent).map(|()| agent).context("The message was not sent. Free some space, then try again")
        };
        self.admit(client, store, move |this, stored| {
            let receipt = stored.and_then(|agent| {
                let id = agent.id.clone();
                let shell_env = this.take_env(client, by, env)?;
                this.step(Input::Accept { client, agent: Box::new(agent), slots, shell_env })?;
                Ok(this.receipt(&id, accepted, &notes, by))
            });
            sequel(this, receipt);
        });
    }

    fn plan_message(&self, client: ClientId, call: request::Send) -> Result<PlannedMessage> {
        let request::Send { run, target, message, by, anchor, runtime, trust, model, cost_usd } = call;
        check_message(&message)?;
        let before = self.state.find(&target, by)?;
        let (id, steers) = (before.id.clone(), before.is_active());
        if !steers {
            store::check_memory(before)?;
        }
        // A new run needs the user's limits and sandbox. A steer needs neither.
        let config = if steers { Config::read_or_salvage(&self.home) } else { Config::read(&self.home)? };
        let message = Message { id: run.to_string(), text: message, by, at: wall_clock() };
        let mut spec = before.spec.clone();
        spec.limits.cost_usd = cost_usd.or(spec.limits.cost_usd);
        let submission = Submission { message, anchor, limits: run_limits(&self.home, &config, &spec) };
        let mut agent = Agent { spec, ..self.state.plan_message(client, &id, submission)? };
        let (mut notes, stored_routes) = (Vec::new(), agent.spec.routes.clone());
        if let Some(switch) = model {
            let chooser = if by == Actor::Model { Chooser::Other } else { Chooser::User };
            let was = (agent.spec.model_name(), agent.spec.thinking.clone());
            models::switch(&mut agent.spec, &switch.name, &switch.caller, chooser, &mut notes)?;
            ensure!(
                !steers || was == (agent.spec.model_name(), agent.spec.thinking.clone()),
                "{} has a run under way, which keeps its model, so nothing was sent. Stop it first, or name no model.",
                agent.name
            );
        }
        // A steer that comes too late starts a run as well. The run under way keeps what it began with.
        refresh_for_resume(&mut agent, &runtime, trust, &config);
        if runtime.pi.is_none() {
            installation::renew(&mut agent.pi, &self.home, &runtime.env)?;
        }
        if steers {
            notes.extend(commands::refresh_or_keep(&self.home, &mut agent.spec, &runtime.env));
        } else {
            notes.extend(commands::refresh(&self.home, &config, &mut agent.spec, &runtime.env)?);
            notes.extend(receipt::lost_flags(&agent, &runtime.env));
        }
        if by == Actor::Terminal && ParentKind::of(&agent.parent) == ParentKind::Pi {
            // The Pi that a shell asks lacks the extensions that the parent was given with -e.
            agent.spec.routes = agent.spec.routes.or(stored_routes);
        }
        let accepted = if steers { Accepted::Steered } else { Accepted::Resumed };
        Ok(PlannedMessage { agent, accepted, notes, slots: self.state.slots(config.slots()), env: runtime.env })
    }

    /// A shell's environment is returned, since it belongs to its message alone.
    fn take_env(&mut self, client: ClientId, by: Actor, env: Env) -> Result<Option<Arc<Env>>> {
        if by == Actor::Terminal { Ok(Some(Arc::new(env))) } else { self.adopt_env(client, &env).map(|()| None) }
    }

    /// Runs get this environment from now on. Refused for a Pi that only watches.
    pub fn adopt_env(&mut self, client: ClientId, env: &Env) -> Result<()> {
        self.state.check_control(client)?;
        self.env = Arc::new(env.clone());
        self.connections.entry(client).and_modify(|pi| pi.env = Some(self.env.clone()));
        Ok(())
    }

    fn receipt(&self, id: &AgentId, accepted: Accepted, notes: &[String], by: Actor) -> Receipt {
        let accepted = match self.state.waits_for(id) {
            Some(_) => Accepted::AfterFirst,
            None => self.state.queued_under(id).map_or(accepted, Accepted::Queued),
        };
        let text = |reader| receipt::describe(self.state.agent(id), accepted, notes, reader);
        let headline = receipt::describe(self.state.agent(id), accepted, &[], by.into());
        Receipt {
            text: text(by.into()),
            summary: text(Reader::Pi),
            headline,
            notes: notes.to_vec(),
            agent: self.state.view(id),
        }
    }
}

/// What the user is told only once. Each is then on record as said.
fn take_notices(home: &Home, agent: &Agent, parent: &ParentSetup, reader: Reader) -> Vec<String> {
    let unguarded = unguarded::take_notice(home, agent, parent);
    let no_check = commands::take_notice(home, &agent.spec, reader);
    let unconfined = confinement::take_notice(home, &agent.spec);
    [unguarded, no_check, unconfined].into_iter().flatten().collect()
}

fn store_spawned(agent: &mut Agent, prompt: Option<&str>, snapshot: Option<&Path>) -> Result<()> {
    if let Err(error) = store_new(agent, prompt, snapshot) {
        if !store::drafts::is_draft(&agent.folder) {
            // The folder is this request's own, and holds no record.
            std::fs::remove_dir_all(&agent.folder).ok();
        }
        return Err(error.context("The agent was not started. Free some space or fix storageDir, then try again"));
    }
    store::drafts::supersede(agent);
    Ok(())
}

pub fn store_new(agent: &mut Agent, prompt: Option<&str>, snapshot: Option<&Path>) -> Result<()> {
    store_files(agent, prompt, snapshot)?;
    store::save(agent)
}

pub fn store_files(agent: &mut Agent, prompt: Option<&str>, snapshot: Option<&Path>) -> Result<()> {
    files::create_folder(&agent.folder)?;
    if let Some(prompt) = prompt {
        files::write(&agent.folder.join(store::PROMPT), prompt.as_bytes())?;
    }
    if let Some(snapshot) = snapshot {
        copy_conversation(snapshot, agent)?;
    }
    if let Some(fork) = &mut agent.spec.fork {
        store::spill_prompts(&mut fork.pi_args, &agent.folder)?;
    }
    Ok(())
}

/// Pi runs in the folder that the session's first line names.
fn copy_conversation(snapshot: &Path, agent: &Agent) -> Result<()> {
    let (mut entries, mut header) = (BufReader::new(std::fs::File::open(snapshot)?), String::new());
    entries.read_line(&mut header)?;
    let mut header: serde_json::Map<_, _> = serde_json::from_str(&header)?;
    header.insert("cwd".into(), serde_json::to_value(agent.working_folder())?);
    let header = serde_json::to_string(&header)? + "\n";
    files::write_from(&agent.session_file(), header.as_bytes().chain(entries))
}

/// A new run gets today's Pi, route and trust.
pub fn refresh_for_resume(agent: &mut Agent, runtime: &Runtime, trust: Option<Trust>, config: &Config) {
    if let Some(pi) = &runtime.pi {
        models::note_route(&mut agent.spec, &runtime.env);
        agent.pi = pi.clone();
    }
    agent.spec.trust = trust.unwrap_or(agent.spec.trust);
    // A sandbox that was configured since applies; one that it began in is never dropped.
    if agent.spec.launcher.is_empty() {
        agent.spec.launcher.clone_from(&config.launcher);
    }
}
