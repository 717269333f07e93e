//! The part of a command that feeds a group, and of one that waits for a single agent.

use super::world::{Bug, World};
use crate::model::*;
use crate::state::tests::scene::{SLOTS, draft, message};
use crate::state::*;
use anyhow::{Result, ensure};
use std::collections::BTreeMap;

const FEEDER: ClientId = 2_000_000;

#[derive(Default)]
pub struct Feeder {
    has_ended: bool,
    /// How often each member was started, and the turn that it has been given and not taken yet.
    members: BTreeMap<AgentId, (u32, Option<Turn>)>,
    joined: Vec<AgentId>,
}

impl World {
    pub fn act_as_a_feeder(&mut self) -> Result<()> {
        let ticket = Ticket { client: FEEDER, request: self.next_serial() };
        let luck = self.roll(20);
        let known = self.pick(self.parent.agents().map(|agent| agent.id.clone()).collect());
        let Some(feeder) = &mut self.feeder else {
            if self.is_shutting_down {
                return Ok(());
            }
            self.feeder = Some(Feeder::default());
            return self.step(Input::OpenGroup { ticket, rules: GroupRules { jobs: 2, ..GroupRules::default() } });
        };
        let due = feeder.members.iter().find(|(_, (_, turn))| turn.is_some()).map(|(id, _)| id.clone());
        match (luck, due, known) {
            (0, ..) => {
                self.feeder = None;
                self.step(Input::Disconnect(FEEDER))
            }
            (1..3, ..) => self.step(Input::EndGroup { client: FEEDER, end: GroupEnd::Closed }),
            (3..5, _, Some(agent)) => {
                feeder.joined.push(agent.clone());
                self.step(Input::Join { ticket, agent })
            }
            (_, Some(id), _) => self.start_member(ticket, id),
            _ => self.offer(ticket, format!("m{}", ticket.request).into(), 0),
        }
    }

    fn offer(&mut self, ticket: Ticket, agent: AgentId, starts: u32) -> Result<()> {
        if let Some(feeder) = &mut self.feeder {
            feeder.members.insert(agent.clone(), (starts, None));
        }
        self.step(Input::Offer { ticket, offer: Offer { agent, starts, can_resume: true } })?;
        if self.bug == Some(Bug::ForgetsGroups) {
            self.parent.open_group(ticket, GroupRules::default()).ok();
        }
        Ok(())
    }

    fn start_member(&mut self, ticket: Ticket, id: AgentId) -> Result<()> {
        let Ok(agent) = self.parent.plan_spawn(FEEDER, draft(&id), message(&id, self.now)) else { return Ok(()) };
        if self.disk_is_full {
            return Ok(());
        }
        self.save(agent.clone())?;
        self.step(Input::Accept { client: FEEDER, agent: Box::new(agent), slots: SLOTS, shell_env: None })?;
        self.offer(ticket, id, 1)
    }
}

impl Feeder {
    pub fn hear(&mut self, effect: Effect, parent: &Parent) -> Result<()> {
        match effect {
            Effect::GroupEnded(..) => ensure!(!std::mem::replace(&mut self.has_ended, true), "a group ends twice"),
            Effect::Settled(_, id) => {
                ensure!(!parent.agent(&id).is_active(), "{id} is told of as settled while it works");
                self.joined.retain(|joined| *joined != id);
            }
            Effect::Turn { agent: id, turn, .. } => {
                let (starts, earlier) = self.members.remove(&id).unwrap_or((0, Some(turn)));
                ensure!(earlier.is_none(), "{id} gets a turn that nobody asked for");
                if turn == Turn::Start {
                    ensure!(!self.has_ended && starts == 0, "{id} starts after its group's end, or twice");
                    self.members.insert(id, (starts, Some(turn)));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// For when nothing runs any more. A member may still wait for one that has been told to start.
    pub fn check_that_all_was_answered(&self) -> Result<()> {
        let is_starting = self.members.values().any(|(_, turn)| turn.is_some());
        ensure!(self.joined.is_empty() && (self.members.is_empty() || is_starting), "a shell waits for ever");
        Ok(())
    }
}
