//! The changes that have landed since an agent started, which its repair has to fit.

use crate::change::ledger::Part;
use crate::model::{Obstacle, OtherChange, Target};
use crate::workspace::sight::top_pair;
use crate::workspace::{Workspace, neighbours};
use anyhow::Result;

const SHOWN_CHANGES: usize = 4;
const PATCH_BYTES: u64 = 12 << 10;

/// Those in `target` that `obstacle` points to, the latest first.
pub fn behind(workspace: &Workspace, obstacle: &Obstacle, target: &Target) -> Result<Vec<OtherChange>> {
    let neighbours = neighbours::all(workspace)?;
    let is_in_target = |part: &Part| match target {
        Target::Branch(_) => part.target == *target,
        _ => !matches!(part.target, Target::Branch(_)),
    };
    let mut parts = Vec::new();
    for other in &neighbours {
        let is_meant = |part: &&Part| match obstacle {
            _ if part.at < workspace.record.started_at || !is_in_target(part) => false,
            Obstacle::Conflicts(files) => files.iter().any(|file| part.paths.contains(file)),
            Obstacle::FailsTogether { agent, .. } => agent.as_ref().is_none_or(|name| *name == other.agent.name),
            _ => false,
        };
        parts.extend(other.record.ledger.parts().map(|(_, part)| part).filter(is_meant).map(|part| (other, part)));
    }
    parts.sort_by_key(|(_, part)| std::cmp::Reverse((part.at, part.position)));
    let mut shown = Vec::new();
    for (other, part) in parts.into_iter().take(SHOWN_CHANGES) {
        let Some(pair) = top_pair(&part.brought) else { continue };
        let mut patch = Vec::new();
        let call = workspace.user().call(&["diff-tree", "-r", "--patch", "--find-renames", &pair.base, &pair.tip]);
        // In a large change, the files that conflict are what counts.
        let call = match obstacle {
            Obstacle::Conflicts(files) => {
                call.env("GIT_LITERAL_PATHSPECS", "1").args(["--"]).args(files.iter().take(100))
            }
            _ => call,
        };
        let size = call.copy_to(&mut patch, PATCH_BYTES)?;
        shown.push(OtherChange {
            name: other.agent.name.clone(),
            task: other.agent.task().to_owned(),
            patch: String::from_utf8_lossy(&patch).into_owned(),
            is_cut: size == PATCH_BYTES,
        });
    }
    Ok(shown)
}
