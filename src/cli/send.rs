use super::{agents, output, probe};
use crate::home::Home;
use crate::ipc::client::Client;
use crate::model::{Actor, RunId};
use crate::protocol::{Env, ModelSwitch, Runtime, request};
use crate::state;
use anyhow::{Context, Result};
use std::io::{IsTerminal, Read};

#[derive(clap::Args)]
pub struct Args {
    /// A name or id
    agent: String,
    /// The message. Without it, or as -, it is read from stdin, which keeps it out of the process list
    message: Vec<String>,
    /// Go on with another model, named as for `pi --model`. The agent must have ended
    #[arg(short, long)]
    model: Option<String>,
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    let agent = agents::named(home, &args.agent)?;
    let mut message = args.message.join(" ");
    if args.message.is_empty() || message == "-" {
        if std::io::stdin().is_terminal() {
            output::complain("Reading the message from the terminal. Ctrl-D ends it.");
        }
        message =
            std::io::read_to_string(std::io::stdin().take(2 << 20)).context("Cannot read the message from stdin")?;
    }
    state::check_message(&message)?;
    let mut runtime = Runtime { env: Env::of_this_process(), ..Runtime::default() };
    // The child's Pi has to use the same folder, also when that came from --agent-dir.
    runtime.env.set("PI_CODING_AGENT_DIR", home.agent_dir.to_string_lossy());
    let mut model = None;
    if let Some(name) = args.model {
        let caller = probe::probe(home, &agent.spec.cwd, std::slice::from_ref(&name)).await?;
        // The probed Pi's environment holds the route to the new model.
        runtime = caller.runtime.clone();
        model = Some(ModelSwitch { name, caller });
    }
    let request = request::Send {
        run: RunId::random(),
        target: agent.id.to_string(),
        message,
        by: Actor::Terminal,
        anchor: None,
        runtime,
        trust: None,
        model,
        cost_usd: None,
    };
    output::print(Client::call(home, &agent.parent, request).await?.text)
}
