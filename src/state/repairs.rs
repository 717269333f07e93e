//! The results of repairs are kept back until their landing ends, so that they reach the parent together.

use super::{Handout, Parent};
use crate::model::{Agent, Note, WorkspaceNote};

impl Parent {
    /// False after a crash of Pi, until it is back.
    pub fn allows_spending(&self) -> bool {
        self.clients.allow_spending()
    }

    pub(super) fn hand_out(&mut self, handout: Handout) {
        let mut last = None;
        for run in &handout.runs {
            self.withheld.remove(run);
            let place = |agent: &Agent| {
                let index = agent.runs.iter().position(|own| own.id == *run && own.is_undelivered())?;
                Some((agent.id.clone(), index))
            };
            let Some((id, index)) = self.agents().find_map(place) else { continue };
            let run = &mut self.edit(&id).runs[index];
            let is_outdated = |note: &Note| match note {
                Note::Workspace(WorkspaceNote::Changed(_) | WorkspaceNote::Overlap { .. }) => {
                    handout.landed.contains(&id)
                }
                _ => matches!(note, Note::UserResumed { .. }),
            };
            run.notes.retain(|note| !is_outdated(note));
            run.end.iter_mut().for_each(|end| end.wake = false);
            last = Some((id, index));
        }
        if let Some(((id, index), report)) = last.zip(handout.report) {
            let run = &mut self.edit(&id).runs[index];
            run.notes.insert(0, Note::Text(report));
            run.end.iter_mut().for_each(|end| end.wake = handout.wake);
        }
    }
}
