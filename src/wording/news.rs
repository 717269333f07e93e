//! What the model is told of the user's own work with its agents' changes.

use super::{envelope, steps, text};
use crate::model::{Agent, ChangesState, Target};
use crate::protocol::News;

pub fn of(agent: &Agent) -> Option<News> {
    let landing = agent.user_landing.as_ref()?;
    let is_current = agent.changes.as_ref().is_some_and(|changes| changes.moved_at == landing.at);
    let changes = format!("the {}changes of {}", if is_current { "" } else { "earlier " }, agent.name);
    let mut deed = match (landing.state, &landing.target) {
        (ChangesState::Waiting, _) => format!("undid {changes}"),
        (ChangesState::Discarded, _) => format!("discarded {changes}"),
        (ChangesState::Applied, Target::Files) => format!("applied {changes}"),
        (ChangesState::Applied, Target::Commit) => format!("committed {changes}"),
        (ChangesState::Applied, Target::Branch(name)) => {
            format!("committed {changes} to the branch {}, and not to these files", text::plain_line(name))
        }
    };
    if !landing.left_out.is_empty() {
        deed += &format!(", without {}", steps::list(&landing.left_out));
    }
    Some(News {
        id: format!("{}:{}", agent.id, landing.at),
        text: envelope::inert(&format!("The user {deed}.")),
        anchors: agent.run().anchors.clone(),
    })
}
