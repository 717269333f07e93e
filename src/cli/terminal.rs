//! Lends this terminal to a landing, so that the person can answer a hook, or give the passphrase of their key.

use super::status_line::StatusLine;
use crate::ipc::listener;
use crate::os::spawn;
use crate::protocol::{Foreground, ForegroundEnd};
use anyhow::{Context, Result};
use interprocess::local_socket::tokio::{Stream, prelude::*};
use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::task::JoinSet;

const SHOW_OUTPUT_EVERY: Duration = Duration::from_millis(20);

/// The loan ends when this is dropped.
pub struct LentTerminal {
    pub socket: PathBuf,
    _serving: JoinSet<()>,
    _folder: tempfile::TempDir,
}

/// None if there is no terminal.
pub fn lend() -> Result<Option<LentTerminal>> {
    if !io::stdin().is_terminal() && !io::stderr().is_terminal() {
        return Ok(None);
    }
    let (listener, endpoint, folder) = listener::open()?;
    let mut serving = JoinSet::new();
    serving.spawn(async move {
        while let Ok(stream) = listener.accept().await {
            // Only the connection can fail here, and the landing reports that from its end.
            serve(stream).await.ok();
        }
    });
    Ok(Some(LentTerminal { socket: endpoint.socket, _serving: serving, _folder: folder }))
}

async fn serve(stream: Stream) -> Result<()> {
    let mut stream = BufReader::new(stream);
    let mut request = String::new();
    // A landing may only want to know whether anybody is still here.
    if stream.read_line(&mut request).await? == 0 {
        return Ok(());
    }
    let end = run(&request).await.unwrap_or_else(|error| ForegroundEnd::Failed(format!("{error:#}")));
    Ok(stream.write_all((serde_json::to_string(&end)? + "\n").as_bytes()).await?)
}

async fn run(request: &str) -> Result<ForegroundEnd> {
    let foreground: Foreground = serde_json::from_str(request)?;
    let _pause = StatusLine::pause();
    let mut command = tokio::process::Command::from(foreground.command());
    // A pipe holds the items of a batch, which are not the command's to read.
    command.stdin(if io::stdin().is_terminal() { Stdio::inherit() } else { Stdio::null() });
    command.stdout(File::create(&foreground.stdout)?).stderr(File::create(&foreground.stderr)?);
    // A hook's question is among its output.
    let mut output = File::open(&foreground.stderr)?;
    let mut child = spawn::start_async(&mut command).context("Cannot run git")?;
    let mut interrupt = std::pin::pin!(tokio::signal::ctrl_c());
    loop {
        let end = tokio::select! {
            biased;
            _ = &mut interrupt => Some(ForegroundEnd::Interrupted),
            status = child.wait() => Some(ForegroundEnd::Exited(status?.code())),
            () = tokio::time::sleep(SHOW_OUTPUT_EVERY) => None,
        };
        io::copy(&mut output, &mut io::stderr())?;
        if let Some(end) = end {
            return Ok(end);
        }
    }
}
