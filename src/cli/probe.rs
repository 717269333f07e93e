//! A shell has no Pi to describe, so it starts one for a moment. Pi itself then says which model, trust, routes and
//! extensions the user has here.

use super::output;
use crate::home::{Home, config::Config, embedded};
use crate::ipc::framing::{Bounds, Line, Lines};
use crate::launch::installation::find_pi;
use crate::model::{LimitOverrides, new_id};
use crate::os::process::Process;
use crate::protocol::{Caller, ChildRole, Env, ROLE_VARIABLE};
use crate::wording::note;
use anyhow::{Result, bail};
use serde_json::{Value, json};
use std::path::Path;
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout, Command};

/// The command in `extension/host/probe.ts`, and the start of its answer.
const NAME: &str = "offshoot-probe";
/// Pi may have a refreshed login to save.
const EXIT_GRACE: Duration = Duration::from_secs(20);

/// `model_names` are those that requests will name, for Pi to resolve.
pub async fn probe(home: &Home, cwd: &Path, model_names: &[String]) -> Result<Caller> {
    let seconds = Config::read(home)?.run_limits(LimitOverrides::default()).startup_seconds;
    let pi = find_pi(&Env::of_this_process())?;
    let mut command = Command::new(pi.program);
    command.args(pi.script);
    command.args(["--mode", "rpc", "--no-session", "--extension"]).arg(embedded::unpack(home)?.join("host/probe.ts"));
    // The role keeps an installed Offshoot from taking this Pi for a parent.
    command.current_dir(cwd).env(ROLE_VARIABLE, json!(ChildRole::Fresh).to_string());
    command.env("PI_CODING_AGENT_DIR", &home.agent_dir);
    let (process, stdout, mut stdin) = Process::spawn(command, &new_id())?;
    let limit = Duration::try_from_secs_f64(seconds).ok().filter(|limit| !limit.is_zero()).unwrap_or(Duration::MAX);
    let mut lines = Lines::new(stdout, Bounds { keep: 16 << 20, endless: 512 << 20 });
    let answer = tokio::time::timeout(limit, ask(&mut lines, &mut stdin, model_names)).await;
    drop(stdin);
    if answer.is_ok() {
        tokio::time::timeout(EXIT_GRACE, process.exit()).await.ok();
    }
    process.end().await.iter().for_each(|sweep_failure| output::complain(&note::sweep_failure(sweep_failure)));
    let problem = match answer {
        Ok(Ok(Some(caller))) => return Ok(caller),
        Ok(Err(error)) => return Err(error),
        Ok(Ok(None)) => "Pi ended as it started".to_owned(),
        Err(_) => format!("Pi did not start within {seconds} s (limits.startupSeconds)"),
    };
    bail!(
        "{problem}. See that `pi` works in this folder; `offshoot doctor` checks the set-up.\n{}",
        process.stderr().await
    )
}

/// `None` if Pi ended without an answer.
async fn ask(lines: &mut Lines<ChildStdout>, stdin: &mut ChildStdin, model_names: &[String]) -> Result<Option<Caller>> {
    // Were the command missing, its text would go to the model.
    let mut next = Some(json!({ "type": "get_commands" }));
    loop {
        if let Some(command) = next.take() {
            // A Pi that has gone shows as the end of its output.
            stdin.write_all(format!("{command}\n").as_bytes()).await.ok();
        }
        let Some(line) = lines.next().await? else { return Ok(None) };
        let Line::Whole(line) = line else { continue };
        let event: Value = serde_json::from_slice(&line).unwrap_or_default();
        if let Some(answer) = event["message"].as_str().and_then(|message| message.strip_prefix(NAME)) {
            return serde_json::from_str::<Result<Caller, String>>(answer)?.map(Some).map_err(anyhow::Error::msg);
        } else if event["command"] == "get_commands" {
            if !event["data"]["commands"].as_array().into_iter().flatten().any(|command| command["name"] == NAME) {
                return Ok(None);
            }
            next = Some(json!({ "type": "prompt", "message": format!("/{NAME} {}", json!(model_names)) }));
        } else if matches!(event["method"].as_str(), Some("select" | "confirm" | "input" | "editor")) {
            next = Some(json!({ "type": "extension_ui_response", "id": event["id"], "cancelled": true }));
        }
    }
}
