//! The verbs that the extension runs. Internal. Each answers with one line: `{"Ok":…}` or `{"Err":"…"}`.

use super::output::answer;
use crate::home::Home;
use crate::ipc::client::Client;
use crate::panes;
use crate::protocol::{VERSION, request};
use anyhow::{Result, anyhow};
use std::path::PathBuf;

#[derive(clap::Parser)]
pub struct Cli {
    #[arg(long, global = true)]
    agent_dir: Option<String>,
    #[arg(long, global = true)]
    protocol: Option<u32>,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    Supervise {
        #[arg(long)]
        parent: String,
        #[arg(long)]
        starter: Option<String>,
    },
    Load {
        #[arg(long)]
        parent: String,
        #[arg(long)]
        project: Option<PathBuf>,
    },
    Pane,
    OpenPane {
        agent: String,
    },
    /// The parent may be another Pi's session, or closed.
    Keep {
        #[arg(long)]
        parent: String,
    },
}

impl Cli {
    pub async fn run(self) -> Result<()> {
        if self.protocol != Some(VERSION) {
            answer::<()>(Err(&anyhow!(
                "The offshoot binary and the extension are of different versions. Rebuild or reinstall Offshoot, then /reload."
            )));
            return Ok(());
        }
        let home = Home::locate(self.agent_dir.as_deref())?;
        match self.verb {
            Verb::Supervise { parent, starter } => super::supervise::run(home, parent, starter).await,
            Verb::Load { parent, project } => super::load::run(&home, &parent, project.as_deref()).await,
            Verb::Keep { parent } => {
                let request: request::Keep = serde_json::from_reader(std::io::stdin().lock())?;
                answer(Client::call(&home, &parent, request).await.as_ref());
            }
            Verb::OpenPane { agent } => {
                answer(super::agents::named(&home, &agent).and_then(|agent| panes::take_over(&home, &agent)).as_ref());
            }
            Verb::Pane => {
                let request = serde_json::from_reader(std::io::stdin().lock())?;
                answer(panes::open(&home, request).as_ref());
            }
        }
        Ok(())
    }
}
