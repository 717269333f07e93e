//! An agent's changes as text, for the model.

use super::Meant;
use crate::model::Standing;
use crate::model::{Actor, Agent, LandAction, Landing};
use crate::os::job::Job;
use crate::protocol::{Text, request};
use crate::state::Ticket;
use crate::supervisor::Supervisor;
use crate::wording::patch::{self, Piece};
use crate::wording::text::{self, CAP, Size};
use crate::wording::{Reader, envelope, joins, landing};
use crate::workspace::capture::diff::{DiffStyle, Present};
use crate::workspace::capture::generated;
use crate::workspace::land::candidate;
use anyhow::Result;

/// What is read of one patch, to choose from.
const LARGEST_PATCH: u64 = 8 << 20;

impl Supervisor {
    pub fn diff(&mut self, ticket: Ticket, request::Diff { target }: request::Diff) -> Result<()> {
        let agents = match self.agents_meant(&target, Actor::Model, LandAction::Discard)? {
            Meant::One(agent) => vec![*agent],
            Meant::All(agents) => {
                agents.into_iter().filter(|agent| agent.changes.as_ref().is_some_and(Standing::is_waiting)).collect()
            }
        };
        self.as_job(
            ticket,
            move |job| read_diff(&agents, job),
            move |this, diff| this.reply::<request::Diff>(ticket, diff),
        );
        Ok(())
    }
}

fn read_diff(agents: &[Agent], job: &Job) -> Result<Text> {
    let mut pieces = Vec::new();
    let mut hints = Vec::new();
    for agent in agents {
        let words = |text| Piece { text, is_generated: false };
        if agents.len() > 1 {
            pieces.push(words(format!("==> {} <==", agent.name)));
        }
        let present = Present::of(agent, job)?;
        let files = present.as_ref().map(file_patches).transpose()?.unwrap_or_default();
        match present {
            Some(present) if !files.is_empty() => {
                let size = crate::wording::workspace::size(present.set.size());
                hints.push(format!("`offshoot diff {}` prints all of it: {size}.", agent.short_id()));
                let joins = candidate::joins_of(&present.workspace)?;
                pieces.extend((!joins.is_empty()).then(|| words(envelope::inert(&joins::describe(&joins)))));
                pieces.extend(files);
            }
            _ => {
                let nothing = present.map_or(Landing::NoChanges, |present| Landing::Held(present.set.nothing_lands()));
                pieces.push(words(landing::describe(&nothing, agent, Reader::Model)));
            }
        }
    }
    let hint = match &hints[..] {
        [only] => only,
        _ => "`offshoot diff <agent>` prints all of an agent's changes.",
    };
    let (mut text, is_cut) = patch::fit(&pieces, Size { bytes: CAP.bytes - 200, lines: CAP.lines - 1 });
    if is_cut {
        text += &format!("\n[Cut. {hint}]");
    }
    Ok(Text { text })
}

/// The patch of each file, the generated ones last.
fn file_patches(present: &Present) -> Result<Vec<Piece>> {
    let paths: Vec<_> = present.set.files.iter().map(|file| file.path.clone()).collect();
    let generated = generated::among(present.workspace.user(), &paths)?;
    let endings: Vec<_> = generated.iter().map(|path| format!(" b/{}", path.display())).collect();
    let mut output = Vec::new();
    present.write_patch(DiffStyle::Text, LARGEST_PATCH, &mut output)?;
    let output = String::from_utf8_lossy(&output);
    let lines: Vec<_> = output.lines().map(text::plain_line).collect();
    let piece = |lines: &[String]| Piece {
        text: envelope::inert(&lines.join("\n")),
        is_generated: endings.iter().any(|ending| lines[0].ends_with(ending)),
    };
    let mut pieces: Vec<_> = lines.chunk_by(|_, next| !next.starts_with("diff --git ")).map(piece).collect();
    pieces.sort_by_key(|piece| piece.is_generated);
    Ok(pieces)
}
