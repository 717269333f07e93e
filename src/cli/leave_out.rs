//! For the Control Tower: leaves lines of a diff out, or puts them back.

use super::visit::{self, Visit};
use crate::driver::Launch;
use crate::home::{Home, config::Config};
use crate::os::job::Job;
use crate::protocol::{Env, LinesEdit, LinesRequest};
use crate::store;
use crate::workspace::capture::diff::Present;
use crate::workspace::hunks;
use anyhow::{Context, Result, ensure};
use std::sync::Arc;

pub async fn run(home: &Home, request: &LinesRequest) -> Result<()> {
    let agent = store::agent_at(&Config::read_or_salvage(home).storage(home), &request.agent)?;
    ensure!(agent.is_active() || agent.has_waiting_changes(), "These changes no longer wait.");
    let visit = visit::begin(home, &agent, Env::of_this_process()).await?;
    let edited = edit(&visit, &request.edit).await;
    let handed_back = visit.end(home).await;
    edited.and(handed_back.map(drop))
}

async fn edit(Visit { agent, env, .. }: &Visit, edit: &LinesEdit) -> Result<()> {
    if !agent.worktree_path().exists() {
        let made = visit::prepare_worktree(agent, &Launch::of(agent, Arc::new(env.clone()))).await;
        visit::end_services(agent).await;
        made?;
    }
    match edit {
        LinesEdit::PutBack(id) => hunks::put_back(agent, id),
        LinesEdit::LeaveOut(choice) => {
            let mut present = Present::of(agent, &Job::default())?.context("It has no changes.")?;
            if choice.is_since_feedback {
                present.narrow_to_feedback();
            }
            hunks::leave_out(&present, choice)
        }
    }
}
