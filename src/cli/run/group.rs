//! The connection on which a batch's items are offered. A new supervisor is told again what the last one knew.

use super::item::Item;
use crate::cli::{follow, output};
use crate::home::Home;
use crate::ipc::client::Client;
use crate::model::{Agent, GroupEnd, GroupRules, Turn};
use crate::protocol::request::{self, Numbered};
use crate::protocol::{Frame, MemberTurn};
use anyhow::{Result, bail, ensure};
use std::collections::BTreeMap;

/// The ids of the requests that are not offers.
const OPEN: u64 = 1;
const END: u64 = 2;

pub enum News {
    Turn(Item, Turn, Option<Box<Agent>>),
    Ended(GroupEnd),
    Cost(f64),
    /// `reconnect` must follow.
    Lost,
}

pub struct Group {
    client: Client,
    rules: GroupRules,
    pub offered: BTreeMap<u64, Item>,
    last_id: u64,
    end: Option<GroupEnd>,
    losses_in_a_row: usize,
}

impl Group {
    pub async fn open(home: &Home, parent: &str, rules: GroupRules) -> Result<Group> {
        let client = follow::open(home, parent, request::OpenGroup { rules }.into()).await?;
        Ok(Group { client, rules, offered: BTreeMap::new(), last_id: END, end: None, losses_in_a_row: 0 })
    }

    pub async fn offer(&mut self, item: Item) -> Result<()> {
        let request = request::Offer { agent: item.id.clone(), starts: item.starts }.into();
        self.last_id += 1;
        self.offered.insert(self.last_id, item);
        self.client.send(&Numbered { id: self.last_id, request }).await
    }

    pub async fn end(&mut self, end: GroupEnd) -> Result<()> {
        self.end = self.end.filter(|earlier| *earlier == GroupEnd::Stopped).or(Some(end));
        self.client.send(&Numbered { id: END, request: request::EndGroup { end }.into() }).await
    }

    /// Cancel-safe.
    pub async fn next(&mut self) -> Result<News> {
        while let Some(frame) = self.client.next().await? {
            match frame {
                Frame::Reply { id: OPEN, reply } => {
                    return Ok(News::Ended(*self.end.get_or_insert(serde_json::from_str(reply.get())?)));
                }
                Frame::Reply { id, reply } => {
                    let Some(item) = self.offered.remove(&id) else { continue };
                    let MemberTurn { turn, agent } = serde_json::from_str(reply.get())?;
                    self.losses_in_a_row = 0;
                    return Ok(News::Turn(item, turn, agent.map(follow::with_changes).map(Box::new)));
                }
                Frame::Cost(dollars) => return Ok(News::Cost(dollars)),
                Frame::Error { message, .. } => bail!(message),
                Frame::Warning(warning) => output::complain(&warning),
                _ => {}
            }
        }
        Ok(News::Lost)
    }

    pub async fn reconnect(&mut self, home: &Home, parent: &str) -> Result<()> {
        self.losses_in_a_row += 1;
        ensure!(self.losses_in_a_row <= follow::ATTEMPTS, follow::KEEPS_ENDING);
        self.client = Group::open(home, parent, self.rules).await?.client;
        if let Some(end) = self.end {
            self.end(end).await?;
        }
        for item in std::mem::take(&mut self.offered).into_values() {
            self.offer(item).await?;
        }
        Ok(())
    }
}
