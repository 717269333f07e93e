//! Boots a child while the call for it is still being written. If the call asks for the same launch the child is
//! adopted; if not it is ended, having made no request, and what was made for it is removed.

pub mod boot;

use super::Supervisor;
use super::requests::accept::{refresh_for_resume, store_files};
use super::requests::prepare::Planned;
use crate::driver::{Launch, Workers};
use crate::home::config::Config;
use crate::launch::commands;
use crate::model::{Actor, Agent, AgentId, Slots, parent_key};
use crate::os::files;
use crate::protocol::request;
use crate::state::{ClientId, Input, Prestart, Ticket};
use crate::store::{self, drafts};
use anyhow::Result;
use boot::BootingChild;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub struct Prestarted {
    inputs: BootInputs,
    start: BootingChild,
}

/// All that a child reads as it boots.
#[derive(PartialEq)]
struct BootInputs {
    launch: Launch,
    conversation: Conversation,
}

#[derive(PartialEq)]
enum Conversation {
    New {
        prompt: Option<String>,
        /// A fork's last inherited entry.
        tip: Option<String>,
    },
    /// The session file's size and time.
    Stored(Option<(u64, SystemTime)>),
}

impl BootInputs {
    fn to_resume(launch: Launch) -> BootInputs {
        let stamp = launch.session_file.metadata().ok().and_then(|file| Some((file.len(), file.modified().ok()?)));
        BootInputs { launch, conversation: Conversation::Stored(stamp) }
    }
}

impl Supervisor {
    /// Those of a request for a new agent, were that to get this id.
    fn boot_inputs(&self, planned: &Planned, id: &AgentId) -> BootInputs {
        let launch = Launch::of(&self.draft(planned, id), self.env.clone());
        let turn_limit = planned.config.run_limits(launch.spec.limits).turns;
        let conversation = Conversation::New { prompt: planned.plan.prompt.clone(), tip: planned.tip.clone() };
        BootInputs { launch: Launch { turn_limit, ..launch }, conversation }
    }

    /// The id of the child that is booting for this very request, if there is a slot for it.
    pub fn matching_prestart(&self, planned: &Planned) -> Option<AgentId> {
        let id = self.state.prestarted_for(&planned.call)?;
        let has_room = self.state.has_room(planned.plan.spec.fork.is_some(), 0, planned.config.slots());
        (has_room && self.boot_inputs(planned, id) == self.prestarts.get(id)?.inputs).then(|| id.clone())
    }

    /// A launcher may do anything as it starts, such as allocate a node.
    fn may_prestart(&self, launch: &Launch, slots: Slots) -> bool {
        launch.spec.launcher.is_empty() && self.state.may_prestart(&launch.id, launch.spec.fork.is_some(), slots)
    }

    fn prestart(
        &mut self,
        client: ClientId,
        call: String,
        inputs: BootInputs,
        slots: Slots,
        start: impl FnOnce(Workers) -> BootingChild,
    ) -> Result<()> {
        let (id, is_fork) = (inputs.launch.id.clone(), inputs.launch.spec.fork.is_some());
        self.step(Input::Prestart { agent: id.clone(), prestart: Prestart { client, call, is_fork }, slots })?;
        self.prestarts.insert(id, Prestarted { inputs, start: start(self.workers.clone()) });
        Ok(())
    }

    pub fn prestart_new(&mut self, ticket: Ticket, planned: Planned, snapshot: Option<PathBuf>) -> Result<()> {
        let client = ticket.client;
        let Some(inputs) = self.inputs_if_due(client, &planned)? else {
            self.reply::<request::PrestartSpawn>(ticket, Ok(()));
            return Ok(());
        };
        let agent = self.draft(&planned, &planned.id);
        let launch = inputs.launch.clone();
        let scratch = self.scratch.path().to_owned();
        let Planned { plan, call, config, .. } = planned;
        let store = move || store_draft(agent, launch, plan.prompt.as_deref(), snapshot.as_deref(), &scratch);
        self.admit(client, store, move |this, stored| {
            let started = stored.and_then(|(agent, launch)| {
                let start = |workers| BootingChild::of_new(agent, launch, workers);
                this.prestart(client, call, inputs, config.slots(), start)
            });
            this.reply::<request::PrestartSpawn>(ticket, started);
        });
        Ok(())
    }

    /// Gives nothing if the right child is booting already, or none may. A wrong one is ended.
    fn inputs_if_due(&mut self, client: ClientId, planned: &Planned) -> Result<Option<BootInputs>> {
        self.adopt_env(client, &planned.caller.runtime.env)?;
        if self.matching_prestart(planned).is_some() {
            return Ok(None);
        }
        self.step(Input::Abandon { client, calls: vec![planned.call.clone()] })?;
        let inputs = self.boot_inputs(planned, &planned.id);
        Ok(self.may_prestart(&inputs.launch, planned.config.slots()).then_some(inputs))
    }

    /// Replies false while the agent has a process or is being landed, which may be over before the call is.
    pub fn prestart_resume(&mut self, client: ClientId, call: request::PrestartResume) -> Result<bool> {
        let request::PrestartResume { call, target, runtime, trust } = call;
        self.adopt_env(client, &runtime.env)?;
        let mut agent = self.state.find(&target, Actor::Model)?.clone();
        if !self.state.is_idle(&agent.id) {
            return Ok(false);
        }
        // Pi would begin a new session in an empty file.
        store::check_memory(&agent)?;
        let config = Config::read(&self.home)?;
        refresh_for_resume(&mut agent, &runtime, Some(trust), &config);
        commands::refresh(&self.home, &config, &mut agent.spec, &runtime.env)?;
        let turn_limit = config.run_limits(agent.spec.limits).turns;
        let launch = Launch { turn_limit, ..Launch::of(&agent, self.env.clone()) };
        if launch.cwd.is_dir() && self.may_prestart(&launch, config.slots()) {
            let inputs = BootInputs::to_resume(launch.clone());
            self.prestart(client, call, inputs, config.slots(), |workers| {
                BootingChild::of_stored(agent, launch, workers)
            })?;
        }
        Ok(true)
    }

    /// For a run that starts now. A new agent's prestart was matched when the agent was accepted.
    pub fn take_prestart(&mut self, launch: &Launch) -> Option<BootingChild> {
        let is_outdated = |inputs: &BootInputs| {
            matches!(inputs.conversation, Conversation::Stored(_))
                && (*inputs != BootInputs::to_resume(launch.clone()) || !launch.cwd.is_dir())
        };
        if is_outdated(&self.prestarts.get(&launch.id)?.inputs) {
            self.end_prestart(&launch.id);
        }
        self.take_any_prestart(&launch.id)
    }

    pub fn take_any_prestart(&mut self, id: &AgentId) -> Option<BootingChild> {
        self.prestarts.remove(id).map(|prestarted| prestarted.start)
    }

    pub fn end_prestart(&mut self, id: &AgentId) {
        if let Some(start) = self.take_any_prestart(id) {
            tracing::info!(agent = %id, "prestart abandoned");
            self.in_background(start.abandon(), Self::warn_if_any);
        }
    }

    /// Drafts may have been all that the parent's folder ever held. Until the supervisor leaves, another may be about to use it.
    pub fn remove_unused_folder(&self) {
        let folder = Config::read_or_salvage(&self.home).storage(&self.home).join(parent_key(&self.parent));
        std::fs::remove_dir(folder).ok();
    }
}

/// Writes the files that a new agent's child reads as it boots. The launch that it returns names them.
fn store_draft(
    mut agent: Agent,
    mut launch: Launch,
    prompt: Option<&str>,
    snapshot: Option<&Path>,
    scratch: &Path,
) -> Result<(Agent, Launch)> {
    if let Some(prompt) = prompt {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(prompt);
        launch.prompt_file = scratch.join(format!("prompt-{hash:x}.md"));
        files::write_unsynced(&launch.prompt_file, prompt.as_bytes())?;
    }
    if snapshot.is_some() || agent.spec.worktree.is_some() {
        if let Err(error) = drafts::save(&agent).and_then(|()| store_files(&mut agent, None, snapshot)) {
            return drafts::remove(&agent).and(Err(error));
        }
        launch.spec = agent.spec.clone();
    }
    Ok((agent, launch))
}
