//! The children's part.

use super::world::{Bug, Life, World};
use crate::model::Cause;
use crate::state::*;
use anyhow::Result;

impl World {
    pub fn advance_child(&mut self) -> Result<()> {
        let Some(id) = self.pick(self.children.keys().cloned().collect()) else { return Ok(()) };
        let luck = self.roll(10);
        let child = self.children.get_mut(&id).expect("it was just picked");
        let progress = match child.life {
            Life::Ended => {
                self.children.remove(&id);
                Progress::Gone
            }
            Life::Settled => {
                child.life = Life::Ended;
                Progress::Ended(Report {
                    cause: (luck < 2 || child.must_fail).then_some(Cause::NotPi),
                    ..Report::default()
                })
            }
            Life::Working if luck < 3 => {
                child.life = Life::Settled;
                Progress::Settled
            }
            // Its session is on the same disk. Pi may take messages in another order than they were sent in.
            Life::Working if !child.inbox.is_empty() && !self.disk_is_full => {
                let message = child.inbox.remove(luck % child.inbox.len()).expect("it is in range");
                self.read_by_children += &message.text;
                Progress::Took(message.id)
            }
            Life::Working if luck == 3 => Progress::Dialog(Default::default()),
            Life::Working if luck < 6 => Progress::Ready,
            Life::Working => Progress::Alive { awaits_model: luck < 9 },
        };
        if self.bug == Some(Bug::ForgetsUnread) && matches!(progress, Progress::Settled) {
            self.parent.agents.entry(id.clone()).and_modify(|agent| agent.unread.clear());
        }
        let has_ended = matches!(progress, Progress::Ended(_));
        self.step(Input::Child(id.clone(), progress))?;
        if self.bug == Some(Bug::FreesProcessEarly) && has_ended {
            self.parent.vacate(&id);
        }
        Ok(())
    }
}
