//! A side question that the user keeps. It becomes a fork whose one run has already ended, so that it is stored,
//! delivered and resumed like any other.

use super::accept::store_new;
use super::prepare::Planned;
use crate::home::config::Config;
use crate::launch;
use crate::model::{Actor, Agent, AgentId, End, ForkKind, Note, Run};
use crate::os::{files, wall_clock};
use crate::protocol::{Text, request};
use crate::state::{Input, Ticket};
use crate::supervisor::Supervisor;
use crate::supervisor::run::PREVIEW_BYTES;
use crate::wording::text;
use anyhow::Result;
use std::path::Path;

const QUESTION_BYTES: usize = 8000;

impl Supervisor {
    pub fn keep(&mut self, ticket: Ticket, call: request::Keep) -> Result<()> {
        let request::Keep { run, question, answer, snapshot, fork, caller } = call;
        if self.state.accepted(&run).is_some() {
            self.reply::<request::Keep>(ticket, Ok(Text { text: "That answer has been kept already.".into() }));
            return Ok(());
        }
        let config = Config::read(&self.home)?;
        let (slots, anchors) = (config.slots(), caller.anchor.iter().cloned().collect());
        let plan = launch::plan_fork(&config, &caller, fork);
        let planned = Planned {
            id: AgentId::random(),
            config,
            plan,
            caller,
            call: String::new(),
            tip: None,
            worktree_notes: Vec::new(),
        };
        let mut agent = self.draft(&planned, &planned.id);
        agent.name =
            self.state.free_name(&format!("btw-{}", launch::fork_name(ForkKind::ReadOnly, &question)), &agent.id);
        let (now, preview) = (wall_clock(), text::clip(answer.trim(), PREVIEW_BYTES));
        agent.runs.push(Run {
            id: run,
            task: text::clip(&question, PREVIEW_BYTES),
            by: Actor::User,
            anchors,
            queued_at: now,
            started_at: Some(now),
            notes: vec![Note::SideQuestion { question: text::clip(&question, QUESTION_BYTES) }],
            // Its cost was counted where it was asked.
            end: Some(End { wake: false, preview, answer_bytes: answer.len() as u64, ..End::new(now, None) }),
            ..Run::default()
        });
        let client = ticket.client;
        self.admit(
            client,
            move || store_answered(agent, &answer, &snapshot),
            move |this, stored| {
                let kept = stored.and_then(|agent| {
                    this.step(Input::Accept { client, agent: Box::new(agent), slots, shell_env: None })
                });
                let text = "Kept. The main conversation's model reads it with your next prompt there.".into();
                this.reply::<request::Keep>(ticket, kept.map(|()| Text { text }));
            },
        );
        Ok(())
    }
}

fn store_answered(mut agent: Agent, answer: &str, snapshot: &Path) -> Result<Agent> {
    let stored = files::create_folder(&agent.folder)
        .and_then(|()| files::write(&agent.answer_file(0), answer.as_bytes()))
        .and_then(|()| store_new(&mut agent, None, Some(snapshot)));
    if let Err(error) = stored {
        // The folder is this request's own, and holds no record.
        std::fs::remove_dir_all(&agent.folder).ok();
        return Err(error.context("The answer was not kept. Free some space or fix storageDir, then try again"));
    }
    Ok(agent)
}
