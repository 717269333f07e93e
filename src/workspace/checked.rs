//! Which state of the changes the check has judged. A later edit, by whomever, leaves them unchecked.

use super::git::Git;
use super::place::Place;
use super::{capture, generated, survey, trees};
use crate::model::{ByRepository, Changes, Checked, Doubt, Millis, Stamps, Workspace};
use crate::os::wall_clock;
use anyhow::Result;

/// A worktree as it was before a check.
pub struct Watch {
    files: Stamps,
    since: Millis,
}

pub fn before_check(place: &Place) -> Result<Watch> {
    Ok(Watch { files: generated::candidates(place, &place.load()?)?, since: wall_clock() })
}

/// A check that was stopped has no verdict.
pub fn after_check(place: &Place, watch: &Watch, verdict: Option<bool>) -> Result<()> {
    let mut workspace = place.load()?;
    workspace.check_times.push((watch.since, wall_clock()));
    generated::record(place, &mut workspace, &watch.files)?;
    let Some(has_passed) = verdict else { return place.save(&workspace) };
    let changes = survey::survey(place, &workspace, &capture::subject(place))?.changes;
    workspace.checked = Some(Checked { has_passed, trees: trees_of(&place.agent, &changes)? });
    place.save(&workspace)
}

fn trees_of(git: &Git, changes: &Changes) -> Result<ByRepository<String>> {
    let tree = |path, tip| git.at(path).text(&["rev-parse", &trees::tree_of(tip)]);
    changes.pairs.iter().map(|(path, pair)| Ok((path.clone(), tree(path, &pair.tip)?))).collect()
}

/// For changes that are stored.
pub fn doubt(place: &Place, workspace: &Workspace, changes: &Changes) -> Result<Option<Doubt>> {
    if !place.has_check {
        return Ok(None);
    }
    let trees = trees_of(&place.user, changes)?;
    Ok(match workspace.checked.as_ref().filter(|checked| checked.trees == trees) {
        Some(checked) if checked.has_passed => None,
        Some(_) => Some(Doubt::CheckFailed),
        None => Some(Doubt::NotChecked),
    })
}
