//! Boots a child while the call for it is still being written. If the call asks for the same launch the child is
//! adopted; if not it is ended, having made no request, and what was made for it is removed.

pub mod boot;

use super::Supervisor;
use super::requests::accept::{refresh_for_resume, store_files};
use super::requests::prepare::Planned;
use crate::driver::{Launch, Workers};
use crate::home::config::Config;
use crate::model::{Actor, AgentId, Slots, parent_key};
use crate::os::files;
use crate::protocol::request;
use crate::state::{ClientId, Input, Prestart};
use crate::store::{self, drafts};
use anyhow::Result;
use boot::HeadStart;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::time::SystemTime;

pub struct Early {
    wish: Wish,
    start: HeadStart,
}

/// All that a child reads as it boots.
#[derive(PartialEq)]
struct Wish {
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

impl Wish {
    fn to_resume(launch: Launch) -> Wish {
        let stamp = launch.session_file.metadata().ok().and_then(|file| Some((file.len(), file.modified().ok()?)));
        Wish { launch, conversation: Conversation::Stored(stamp) }
    }
}

impl Supervisor {
    /// The wish of a request for a new agent, were that to get this id.
    fn wish(&self, planned: &Planned, id: &str) -> Wish {
        let launch = Launch::of(&self.draft(planned, id), self.env.clone());
        let turn_limit = planned.config.run_limits(launch.spec.limits).turns;
        let conversation = Conversation::New { prompt: planned.plan.prompt.clone(), tip: planned.tip.clone() };
        Wish { launch: Launch { turn_limit, ..launch }, conversation }
    }

    /// The id of the child that is booting for this very request, if there is a slot for it.
    pub fn matching_early(&self, planned: &Planned) -> Option<AgentId> {
        let id = self.state.prestarted_for(&planned.call)?;
        let has_room = self.state.has_room(planned.plan.spec.fork.is_some(), 0, planned.config.slots());
        (has_room && self.wish(planned, id) == self.prestarts.get(id)?.wish).then(|| id.clone())
    }

    /// A launcher may do anything as it starts, such as allocate a node.
    fn may_start_early(&self, launch: &Launch, slots: Slots) -> bool {
        launch.spec.launcher.is_empty() && self.state.may_prestart(&launch.id, launch.spec.fork.is_some(), slots)
    }

    fn prestart(
        &mut self,
        client: ClientId,
        call: String,
        wish: Wish,
        slots: Slots,
        start: impl FnOnce(Workers) -> HeadStart,
    ) -> Result<()> {
        let (id, is_fork) = (wish.launch.id.clone(), wish.launch.spec.fork.is_some());
        self.step(Input::Prestart { agent: id.clone(), prestart: Prestart { client, call, is_fork }, slots })?;
        self.prestarts.insert(id, Early { wish, start: start(self.workers.clone()) });
        Ok(())
    }

    pub fn anticipate(&mut self, client: ClientId, planned: &Planned, snapshot: Option<&Path>) -> Result<()> {
        self.adopt_env(client, &planned.caller.runtime.env)?;
        if self.matching_early(planned).is_some() {
            return Ok(());
        }
        self.step(Input::Abandon { client, calls: vec![planned.call.clone()] })?;
        let wish = self.wish(planned, &planned.id);
        if !self.may_start_early(&wish.launch, planned.config.slots()) {
            return Ok(());
        }
        let (mut agent, mut launch) = (self.draft(planned, &planned.id), wish.launch.clone());
        if let Some(prompt) = &planned.plan.prompt {
            let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(prompt);
            launch.prompt_file = self.scratch.path().join(format!("prompt-{hash:x}.md"));
            files::write(&launch.prompt_file, prompt.as_bytes())?;
        }
        if snapshot.is_some() || agent.spec.worktree.is_some() {
            if let Err(error) = drafts::save(&agent).and_then(|()| store_files(&mut agent, None, snapshot)) {
                return drafts::remove(&agent).and(Err(error));
            }
            launch.spec = agent.spec.clone();
        }
        let start = |workers| HeadStart::of_new(agent, launch, workers);
        self.prestart(client, planned.call.clone(), wish, planned.config.slots(), start)
    }

    /// Replies false while the agent has a process or is being landed, which may be over before the call is.
    pub fn anticipate_resume(&mut self, client: ClientId, call: request::AnticipateResume) -> Result<bool> {
        let request::AnticipateResume { call, target, runtime, trust } = call;
        self.adopt_env(client, &runtime.env)?;
        let mut agent = self.state.find(&target, Actor::Model)?.clone();
        if !self.state.is_idle(&agent.id) {
            return Ok(false);
        }
        // Pi would begin a new session in an empty file.
        store::check_memory(&agent)?;
        let config = Config::read(&self.home)?;
        refresh_for_resume(&mut agent, &runtime, Some(trust), &config);
        let turn_limit = config.run_limits(agent.spec.limits).turns;
        let launch = Launch { turn_limit, ..Launch::of(&agent, self.env.clone()) };
        if launch.cwd.is_dir() && self.may_start_early(&launch, config.slots()) {
            let wish = Wish::to_resume(launch.clone());
            self.prestart(client, call, wish, config.slots(), |workers| HeadStart::of_stored(agent, launch, workers))?;
        }
        Ok(true)
    }

    /// For a run that starts now. A new agent's head start was matched when the agent was accepted.
    pub fn take_head_start(&mut self, launch: &Launch) -> Option<HeadStart> {
        let is_outdated = |wish: &Wish| {
            matches!(wish.conversation, Conversation::Stored(_))
                && (*wish != Wish::to_resume(launch.clone()) || !launch.cwd.is_dir())
        };
        if is_outdated(&self.prestarts.get(&launch.id)?.wish) {
            self.end_prestart(&launch.id);
        }
        self.take_any_head_start(&launch.id)
    }

    pub fn take_any_head_start(&mut self, id: &str) -> Option<HeadStart> {
        self.prestarts.remove(id).map(|early| early.start)
    }

    pub fn end_prestart(&mut self, id: &str) {
        if let Some(start) = self.take_any_head_start(id) {
            tracing::info!(agent = id, "early start abandoned");
            self.in_background(start.abandon(), Self::warn_if_any);
        }
    }

    /// Drafts may have been all that the parent's folder ever held. Only now can nothing be about to use it.
    pub fn remove_unused_folder(&self) {
        let folder = Config::read_or_salvage(&self.home).storage(&self.home).join(parent_key(&self.parent));
        std::fs::remove_dir(folder).ok();
    }
}
