//! The verbs that the extension runs. Internal. Each answers with one line: `{"Ok":…}` or `{"Err":"…"}`.

use crate::home::Home;
use crate::os::files;
use crate::protocol::VERSION;
use crate::{panes, supervisor};
use anyhow::{Result, anyhow};
use std::io::Write;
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
}

pub fn answer<T: serde::Serialize>(outcome: Result<T, &anyhow::Error>) {
    let line = serde_json::to_string(&outcome.map_err(|error| format!("{error:#}"))).unwrap_or_default();
    // The Pi that asked may have gone; the work goes on without it.
    writeln!(std::io::stdout(), "{line}").ok();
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
            Verb::Supervise { parent, starter } => supervise(home, parent, starter).await,
            Verb::Load { parent, project } => super::load::run(&home, &parent, project.as_deref()).await,
            Verb::Pane => {
                let request = serde_json::from_reader(std::io::stdin().lock())?;
                answer(panes::open(&home, request).as_ref());
            }
        }
        Ok(())
    }
}

async fn supervise(home: Home, parent: String, starter: Option<String>) {
    // A detached process has no stderr, so the reason for its death goes to a file, which `doctor` points to.
    let log = home.crash_log();
    let last_words = move |words: String| drop(files::write(&log, words.as_bytes()));
    let on_panic = last_words.clone();
    std::panic::set_hook(Box::new(move |panic| on_panic(panic.to_string())));

    let listening = supervisor::listen(home, parent, starter).await;
    answer(listening.as_ref().map(Option::is_some));
    if let Ok(Some(listening)) = listening
        && let Err(error) = listening.serve().await
    {
        last_words(format!("{error:#}"));
    }
}
