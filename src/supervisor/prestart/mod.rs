//! Boots a child while the call for it is still being written. If the call asks for the same launch the child is
//! adopted; if not it is ended, having made no request, and what was made for it is removed.

pub mod boot;

use super::Supervisor;
use super::requests::accept::{refresh_for_resume, store_files};
use super::requests::prepare::Planned;
use crate::driver::Launch;
use crate::home::config::Config;
use crate::model::{Actor, AgentId, Slots, parent_key};
use crate::os::files;
use crate::protocol::request;
use crate::state::{ClientId, check_not_taken_over};
use crate::store::{self, drafts};
use anyhow::Result;
use boot::HeadStart;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::time::SystemTime;

pub struct Early {
    pub call: String,
    pub client: ClientId,
    pub id: AgentId,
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
        let early = self.early.iter().find(|early| early.call == planned.call)?;
        let has_room = self.state.has_room(planned.plan.spec.fork.is_some(), 0, planned.config.slots());
        (has_room && self.wish(planned, &early.id) == early.wish).then(|| early.id.clone())
    }

    /// A launcher may do anything as it starts, such as allocate a node.
    fn may_start_early(&self, launch: &Launch, slots: Slots) -> bool {
        let is_fork = launch.spec.fork.is_some();
        let alike = self.early.iter().filter(|early| early.wish.launch.spec.fork.is_some() == is_fork);
        !self.leaving && launch.spec.launcher.is_empty() && self.state.has_room(is_fork, alike.count(), slots)
    }

    pub fn anticipate(&mut self, client: ClientId, planned: &Planned, snapshot: Option<&Path>) -> Result<()> {
        self.adopt_env(client, &planned.caller.runtime.env)?;
        if self.matching_early(planned).is_some() {
            return Ok(());
        }
        self.abandon_early(|early| early.call == planned.call);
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
        let start = HeadStart::of_new(agent, launch, self.workers.clone());
        self.early.push(Early { call: planned.call.clone(), client, id: planned.id.clone(), wish, start });
        Ok(())
    }

    /// Replies false while the agent has a process or is being landed, which may be over before the call is.
    pub fn anticipate_resume(&mut self, client: ClientId, call: request::AnticipateResume) -> Result<bool> {
        let request::AnticipateResume { call, target, runtime, trust } = call;
        self.adopt_env(client, &runtime.env)?;
        let mut agent = self.state.find(&target, Actor::Model)?.clone();
        if !self.state.is_at_rest(&agent.id) {
            return Ok(false);
        }
        check_not_taken_over(&agent)?;
        // Pi would begin a new session in an empty file.
        store::check_memory(&agent)?;
        let config = Config::read(&self.home)?;
        refresh_for_resume(&mut agent, &runtime, Some(trust), &config);
        let turn_limit = config.run_limits(agent.spec.limits).turns;
        let launch = Launch { turn_limit, ..Launch::of(&agent, self.env.clone()) };
        let is_booting = self.early.iter().any(|early| early.id == agent.id);
        if !is_booting && launch.cwd.is_dir() && self.may_start_early(&launch, config.slots()) {
            let (id, wish) = (agent.id.clone(), Wish::to_resume(launch.clone()));
            let start = HeadStart::of_stored(agent, launch, self.workers.clone());
            self.early.push(Early { call, client, id, wish, start });
        }
        Ok(true)
    }

    /// For a run that starts now. A new agent's head start was matched when the agent was accepted.
    pub fn take_head_start(&mut self, launch: &Launch) -> Option<HeadStart> {
        let is_outdated = |wish: &Wish| {
            matches!(wish.conversation, Conversation::Stored(_))
                && (*wish != Wish::to_resume(launch.clone()) || !launch.cwd.is_dir())
        };
        self.abandon_early(|early| early.id == launch.id && is_outdated(&early.wish));
        self.take_any_head_start(&launch.id)
    }

    pub fn take_any_head_start(&mut self, id: &str) -> Option<HeadStart> {
        self.early.extract_if(.., |early| early.id == id).next().map(|early| early.start)
    }

    pub fn abandon_early(&mut self, unwanted: impl Fn(&Early) -> bool) {
        for early in self.early.extract_if(.., |early| unwanted(early)) {
            tracing::info!(agent = early.id, "early start abandoned");
            self.tasks.spawn(early.start.abandon());
        }
    }

    /// Drafts may have been all that the parent's folder ever held. Only now can nothing be about to use it.
    pub fn remove_unused_folder(&self) {
        let folder = Config::read_or_salvage(&self.home).storage(&self.home).join(parent_key(&self.parent));
        std::fs::remove_dir(folder).ok();
    }
}
