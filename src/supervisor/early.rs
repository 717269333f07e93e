//! Boots a child while the model is still writing the call for it. If the call asks for the same launch the child
//! is adopted; if not it is ended, having made no request and written no file.

use super::Supervisor;
use super::prepare::Planned;
use crate::driver::{Child, Launch};
use crate::os::files;
use crate::state::ClientId;
use crate::wording::note;
use anyhow::Result;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

pub struct Early {
    pub call: String,
    pub client: ClientId,
    pub launch: Launch,
    pub child: Child,
}

impl Supervisor {
    /// Named after its content, so that equal launches mean equal prompts.
    fn early_prompt_file(&self, planned: &Planned) -> PathBuf {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&planned.plan.prompt);
        self.scratch.path().join(format!("prompt-{hash:x}.md"))
    }

    fn early_launch(&self, planned: &Planned, id: &str) -> Launch {
        let launch = Launch::of(&self.draft(planned, id), self.env.clone());
        let turn_limit = planned.config.run_limits(launch.spec.limits).turns;
        Launch { turn_limit, prompt_file: self.early_prompt_file(planned), is_early: true, ..launch }
    }

    /// The id of the child that is booting for this very request, if there is a slot for it.
    pub(super) fn matching_early(&self, planned: &Planned) -> Option<String> {
        let early = self.early.iter().find(|early| early.call == planned.call)?;
        let fits = !planned.plan.wants_worktree && self.early_launch(planned, &early.launch.id) == early.launch;
        (fits && self.state.has_room(0, planned.config.slots())).then(|| early.launch.id.clone())
    }

    pub(super) fn anticipate(&mut self, client: ClientId, planned: &Planned) -> Result<()> {
        self.adopt_env(client, &planned.caller.runtime.env)?;
        if self.matching_early(planned).is_some() {
            return Ok(());
        }
        self.abandon_early(|early| early.call == planned.call);
        let plan = &planned.plan;
        // Each of these does something as it starts.
        let leaves_traces = plan.wants_worktree || !plan.spec.launcher.is_empty() || !plan.spec.extensions.is_empty();
        if leaves_traces || !self.state.has_room(self.early.len(), planned.config.slots()) {
            return Ok(());
        }
        let launch = self.early_launch(planned, &planned.id);
        files::write(&launch.prompt_file, plan.prompt.as_deref().unwrap_or_default().as_bytes())?;
        let child = Child::start(&launch, &self.workers)?;
        self.early.push(Early { call: planned.call.clone(), client, launch, child });
        Ok(())
    }

    pub(super) fn abandon_early(&mut self, unwanted: impl Fn(&Early) -> bool) {
        for early in self.early.extract_if(.., |early| unwanted(early)) {
            self.tasks.spawn(async { early.child.end(false).await.as_ref().map(note::leftovers) });
        }
    }
}
