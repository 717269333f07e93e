//! The verbs that the extension runs. Internal. Each answers with one line: `{"Ok":…}` or `{"Err":"…"}`.

use super::output::answer;
use crate::home::Home;
use crate::ipc::client::Client;
use crate::panes;
use crate::protocol::{PaneRequest, VERSION, request};
use anyhow::{Result, anyhow};
use std::path::PathBuf;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

/// Herdr returns only once the new Pi is ready, and the parent takes no input until it has its answer.
const PANE_PATIENCE: Duration = Duration::from_millis(500);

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
    Propose {
        #[arg(long)]
        project: PathBuf,
        #[arg(long)]
        trusted: Option<bool>,
    },
    Pane,
    OpenPane {
        agent: String,
    },
    /// Passes the request on stdin to another parent's supervisor, as a shell would.
    Relay {
        #[arg(long)]
        parent: String,
    },
    /// Of the agent whose address is on stdin.
    ReadDiff {
        #[arg(long)]
        since_feedback: bool,
    },
    /// Carries out the `LinesRequest` on stdin.
    EditLines,
    Elsewhere,
    /// Makes the paths on stdin writable for the project of the agent with this id.
    Allow {
        agent: String,
    },
    #[command(subcommand)]
    Confined(super::confined::Verb),
    Waiting {
        #[arg(long)]
        project: PathBuf,
    },
}

impl request::Call for request::Request {
    type Reply = serde_json::Value;
}

impl Cli {
    pub async fn run(self) -> Result<()> {
        // It runs in a command's place, so it prints no JSON, and has no use for home.
        if let Verb::Confined(verb) = self.verb {
            return super::confined::run(verb);
        }
        if self.protocol != Some(VERSION) {
            answer::<()>(Err(&anyhow!(
                "The offshoot binary and the extension are of different versions. Rebuild or reinstall Offshoot, then /reload."
            )));
            return Ok(());
        }
        let home = Home::locate(self.agent_dir.as_deref())?;
        home.configure_sweeps();
        match self.verb {
            Verb::Supervise { parent, starter } => super::supervise::run(home, parent, starter).await,
            Verb::Load { parent, project } => super::load::run(&home, &parent, project.as_deref()).await,
            Verb::Elsewhere => {
                let query = serde_json::from_reader(std::io::stdin().lock())?;
                answer(super::elsewhere::list(&home, &query).as_ref());
            }
            Verb::ReadDiff { since_feedback } => {
                let address = serde_json::from_reader(std::io::stdin().lock())?;
                answer(super::diff::for_screen(&home, &address, since_feedback).as_ref());
            }
            Verb::EditLines => {
                let request = serde_json::from_reader(std::io::stdin().lock())?;
                answer(super::leave_out::run(&home, &request).await.as_ref());
            }
            Verb::Waiting { project } => answer(super::elsewhere::summary(&home, &project).as_ref()),
            Verb::Relay { parent } => {
                let request: request::Request = serde_json::from_reader(std::io::stdin().lock())?;
                answer(Client::call(&home, &parent, request).await.as_ref());
            }
            Verb::OpenPane { agent } => {
                answer(super::agents::named(&home, &agent).and_then(|agent| panes::take_over(&home, &agent)).as_ref());
            }
            Verb::Propose { project, trusted } => {
                answer(super::init::proposal(&home, &project, super::trust::of_flag(trusted == Some(true))).as_ref());
            }
            Verb::Allow { agent } => {
                let paths: Vec<String> = serde_json::from_reader(std::io::stdin().lock())?;
                answer(super::allow::for_agent(&home, &agent, &paths).as_ref());
            }
            Verb::Confined(_) => {}
            Verb::Pane => {
                let request = serde_json::from_reader(std::io::stdin().lock())?;
                open_pane(&home, request);
            }
        }
        Ok(())
    }
}

/// A slow host counts as having opened the pane. If it then fails, that follows in a second line.
fn open_pane(home: &Home, request: PaneRequest) {
    let (finished, wait) = std::sync::mpsc::channel::<()>();
    let outcome = panes::open(home, request, |host| {
        std::thread::spawn(move || {
            if wait.recv_timeout(PANE_PATIENCE) == Err(RecvTimeoutError::Timeout) {
                answer(Ok(host));
            }
        });
    });
    drop(finished);
    answer(outcome.as_ref());
}
