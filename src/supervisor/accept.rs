//! Requests that bring work: new agents, and messages to existing ones. Each is stored before it is accepted.

use super::Supervisor;
use super::connection::Work;
use crate::home::{Home, config::Config};
use crate::launch::{self, Plan};
use crate::model::{Actor, Agent, FORMAT, RunId, Trust, short_id};
use crate::os::files;
use crate::protocol::{Caller, Env, Means, Reply, Request};
use crate::state::{ClientId, Input, Message, check_message, check_name};
use crate::store;
use crate::workspace;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Prepared {
    pub id: String,
    pub config: Config,
    pub plan: Plan,
    pub caller: Caller,
    /// The tool call that asks for it.
    pub call: String,
    /// `None` while the model is still writing that call.
    pub order: Option<Order>,
}

pub struct Order {
    run: RunId,
    name: String,
    message: String,
    by: Actor,
    /// A fork's copy of the conversation.
    snapshot: Option<PathBuf>,
}

/// Does the slow part of a request for an agent, off the supervisor's task.
pub async fn prepare(home: &Home, request: Request) -> Result<Work> {
    if !matches!(request, Request::Anticipate { .. } | Request::Spawn { .. } | Request::Fork { .. }) {
        return Ok(Work::Plain(Box::new(request)));
    }
    let home = home.clone();
    tokio::task::spawn_blocking(move || {
        let (id, config) = (crate::model::new_id(), Config::read(&home)?);
        let (plan, caller, call, order) = match request {
            Request::Anticipate { call, options, caller } => {
                (launch::plan_fresh(&home, &config, &caller, &options)?, caller, call, None)
            }
            Request::Spawn { run, call, name, message, options, caller } => {
                let name = check_name(&name)?.to_owned();
                check_message(&message)?;
                let mut plan = launch::plan_fresh(&home, &config, &caller, &options)?;
                if plan.wants_worktree {
                    let (worktree, dirty) = workspace::plan(&caller.cwd, &name, short_id(&id))?;
                    plan.notes.push(format!("It works on the branch {}, made from HEAD.", worktree.branch));
                    plan.notes.extend(
                        dirty.then(|| "Your uncommitted changes were left behind: it does not see them.".into()),
                    );
                    plan.spec.worktree = Some(worktree);
                }
                (plan, caller, call, Some(Order { run, name, message, by: Actor::Model, snapshot: None }))
            }
            Request::Fork { run, task, by, snapshot, fork, caller } => {
                check_message(&task)?;
                let order = Order {
                    run,
                    name: launch::fork_name(fork.kind, &task),
                    message: task,
                    by,
                    snapshot: Some(snapshot),
                };
                (launch::plan_fork(&config, &caller, fork), caller, String::new(), Some(order))
            }
            other => return Ok(Work::Plain(Box::new(other))),
        };
        Ok(Work::Prepared(Box::new(Prepared { id, config, plan, caller, call, order })))
    })
    .await?
}

impl Supervisor {
    pub(super) fn folder_for(&self, config: &Config, id: &str) -> PathBuf {
        config.storage(&self.home).join(crate::model::parent_key(&self.parent)).join(id)
    }

    /// The agent that a prepared request describes, without a run.
    pub(super) fn draft(&self, prepared: &Prepared, id: &str) -> Agent {
        Agent {
            format: FORMAT,
            id: id.to_owned(),
            parent: self.parent.clone(),
            parent_file: prepared.caller.session_file.clone(),
            pi: prepared.caller.means.pi.clone().unwrap_or_default(),
            spec: prepared.plan.spec.clone(),
            folder: self.folder_for(&prepared.config, id),
            ..Agent::default()
        }
    }

    pub(super) fn spawn(&mut self, client: ClientId, mut prepared: Prepared) -> Result<Reply> {
        self.state.check_control(client)?;
        self.adopt_env(client, std::mem::take(&mut prepared.caller.means.env));
        let Some(Order { run, name, message, by, snapshot }) = prepared.order.take() else {
            return self.anticipate(client, &prepared).map(|()| Reply::default());
        };
        if let Some(agent) = self.state.accepted(&run) {
            return Ok(self.receipt(&agent.id, "Started", &[]));
        }
        let id = self.matching_early(&prepared).unwrap_or_else(|| prepared.id.clone());
        let mut agent = self.draft(&prepared, &id);
        let Prepared { config, plan, caller, call, .. } = prepared;
        let fork = plan.spec.fork.as_ref().map(|fork| fork.kind);
        agent.name = if fork.is_some() { self.state.free_name(&name) } else { name };
        let limits = config.run_limits(plan.spec.limits);
        let message = Message { id: run, text: message, by, anchor: caller.anchor, limits, at: self.now() };
        let mut agent = self.state.plan_spawn(client, agent, message)?;
        if let Some(kind) = fork {
            agent.unread[0] = launch::fork_message(kind, &agent.unread[0]);
        }
        if by != Actor::Model {
            let task = crate::wording::text::one_line(&agent.run().task, 300);
            agent.run_mut().notes.push(format!("The user started it: {task}"));
        }
        if let Err(error) = store_new(&mut agent, plan.prompt.as_deref(), snapshot.as_deref()) {
            // The folder is this request's own, and holds no record.
            std::fs::remove_dir_all(&agent.folder).ok();
            return Err(error.context("The agent was not started. Free some space or mend storageDir, then try again"));
        }
        self.step(Input::Accept { client, agent: Box::new(agent), slots: config.slots() })?;
        self.abandon_early(|early| early.call == call);
        config.warnings.into_iter().for_each(|warning| self.warn(warning));
        Ok(self.receipt(&id, "Started", &plan.notes))
    }

    pub(super) fn message(
        &mut self,
        client: ClientId,
        target: &str,
        mut message: Message,
        means: Means,
        trust: Option<Trust>,
    ) -> Result<Reply> {
        if let Some(agent) = self.state.accepted(&message.id) {
            return Ok(self.receipt(&agent.id, "Sent to", &[]));
        }
        check_message(&message.text)?;
        let config = Config::read(&self.home)?;
        let before = self.state.find(target, message.by)?;
        let (id, steers, by) = (before.id.clone(), before.is_active(), message.by);
        message.limits = config.run_limits(before.spec.limits);
        let mut agent = self.state.plan_message(client, &id, message)?;
        if !steers {
            agent.pi = means.pi.unwrap_or(agent.pi);
            agent.spec.trust = trust.unwrap_or(agent.spec.trust);
            // A sandbox that was configured since applies; one that it began in is never dropped.
            if agent.spec.launcher.is_empty() {
                agent.spec.launcher.clone_from(&config.launcher);
            }
        }
        store::save(&agent).context("The message was not sent. Free some space, then try again")?;
        match by {
            Actor::Terminal if steers => {}
            Actor::Terminal => drop(self.terminal_envs.insert(id.clone(), Arc::new(means.env))),
            _ => self.adopt_env(client, means.env),
        }
        self.step(Input::Accept { client, agent: Box::new(agent), slots: config.slots() })?;
        Ok(self.receipt(&id, if steers { "Sent to" } else { "Resumed" }, &[]))
    }

    fn adopt_env(&mut self, client: ClientId, env: Env) {
        self.env = Arc::new(env);
        self.connections.entry(client).and_modify(|pi| pi.env = Some(self.env.clone()));
    }

    fn receipt(&self, id: &str, verb: &str, notes: &[String]) -> Reply {
        let agent = self.state.agent(id);
        let who = format!("{} (id {}, {})", agent.name, agent.short_id(), agent.spec.model_name());
        let head = match self.state.queued_under(id) {
            Some(limit) => format!("Queued {who}: at most {limit} run at once, and it starts in its turn."),
            None => format!("{verb} {who}."),
        };
        let lines = [&[format!("{head} Its result will arrive by itself.")], notes].concat();
        Reply { text: lines.join("\n"), results: Vec::new(), agents: vec![self.state.view(id)] }
    }
}

fn store_new(agent: &mut Agent, prompt: Option<&str>, snapshot: Option<&Path>) -> Result<()> {
    files::create_folder(&agent.folder)?;
    if let Some(prompt) = prompt {
        files::write(&agent.folder.join(store::PROMPT), prompt.as_bytes())?;
    }
    if let Some(snapshot) = snapshot {
        files::write_from(&agent.session_file(), std::fs::File::open(snapshot)?)?;
    }
    if let Some(fork) = &mut agent.spec.fork {
        store::spill_prompts(&mut fork.pi_args, &agent.folder)?;
    }
    store::save(agent)
}
