//! The results that a parent's session holds.

use crate::model::{Agent, RunId};
use crate::protocol::ResultCard;
use crate::state;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::path::Path;

/// A session entry, or any of the objects in it that can carry results.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Carrier {
    #[serde(alias = "details", alias = "data")]
    message: Option<Box<Carrier>>,
    #[serde(default)]
    offshoot_results: Vec<ResultCard>,
}

/// A session that cannot be read proves nothing; its Pi still keeps a result from being recorded twice.
fn cards_in(session: &Path) -> BTreeMap<RunId, ResultCard> {
    let lines =
        std::fs::File::open(session).into_iter().flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
    let mut cards = BTreeMap::new();
    for line in lines.filter(|line| line.contains("\"offshootResults\"")) {
        let mut next: Option<Box<Carrier>> = serde_json::from_str(&line).ok();
        while let Some(carrier) = next {
            cards.extend(carrier.offshoot_results.into_iter().map(|card| (card.run.clone(), card)));
            next = carrier.message;
        }
    }
    cards
}

/// Gives runs the outcomes that their parents were told. Returns the runs that only lack an acknowledgement.
pub fn catch_up<'a>(agents: impl IntoIterator<Item = &'a mut Agent>) -> BTreeSet<RunId> {
    let (mut sessions, mut recorded) = (BTreeMap::new(), BTreeSet::new());
    for agent in agents.into_iter().filter(|agent| agent.is_outstanding()) {
        let Some(file) = &agent.parent_file else { continue };
        let cards = sessions.entry(file.clone()).or_insert_with(|| cards_in(file));
        recorded.extend(state::catch_up(agent, cards));
    }
    recorded
}
