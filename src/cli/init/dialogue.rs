//! The questions of `offshoot init` in a terminal.

use crate::cli::{follow, output};
use crate::os::platform::Terminations;
use crate::protocol::Proposal;
use crate::wording::text;
use anyhow::{Context, Result};
use std::io::Write;

const ASK_AGENT: &str = "have a read-only agent work them out from the CI files, which calls your model";

/// The lines that flags have given, and that are not asked for.
#[derive(Default)]
pub struct Given {
    pub setup: Option<String>,
    pub check: Option<String>,
    pub copy: Option<Vec<String>>,
}

pub enum Next {
    Edit,
    AskAgent,
    SaveAnyway,
    Leave,
}

impl Given {
    pub fn over(&self, proposed: Proposal) -> Proposal {
        let mut copy = self.copy.clone().unwrap_or(proposed.copy);
        copy.retain(|pattern| !pattern.is_empty());
        Proposal {
            setup: self.setup.clone().unwrap_or(proposed.setup).trim().to_owned(),
            check: self.check.clone().unwrap_or(proposed.check).trim().to_owned(),
            copy,
            notes: Vec::new(),
        }
    }
}

/// Has the person accept or replace each line that is not given.
pub async fn settle(proposed: Proposal, given: &Given) -> Result<Proposal> {
    output::tell("Press Enter to accept each line, or type another; - means none.");
    let mut chosen = given.over(proposed);
    if given.setup.is_none() {
        chosen.setup = choose("Set up each worktree with", chosen.setup).await?;
    }
    if given.check.is_none() {
        chosen.check = choose("Check the work with", chosen.check).await?;
    }
    if given.copy.is_none() {
        let line = choose("Copy these ignored files", text::shell_line(&chosen.copy)).await?;
        chosen.copy = shlex::split(&line).context("The files to copy have an open quote. Nothing was saved")?;
    }
    Ok(Given::default().over(chosen))
}

pub async fn wants_agent() -> Result<bool> {
    output::tell(&format!("No commands were found for this project. You can type them, or {ASK_AGENT}."));
    agrees("Ask an agent?").await
}

/// Returns those of the paths that the person makes writable.
pub async fn allow(paths: &[String]) -> Result<Vec<String>> {
    let mut allowed = Vec::new();
    for path in paths {
        if agrees(&format!(
            "Confinement denied a write. Let this project's agents write to {}?",
            text::plain_line(path)
        ))
        .await?
        {
            allowed.push(path.clone());
        }
    }
    Ok(allowed)
}

async fn agrees(question: &str) -> Result<bool> {
    let answer = answer_to(&format!("{question} [y/N]")).await?;
    Ok(answer.is_some_and(|answer| ["y", "yes"].contains(&&*answer.to_lowercase())))
}

pub async fn after_failure() -> Result<Next> {
    output::tell(&format!("  e  edit the commands\n  a  {ASK_AGENT}\n  s  save them as they are"));
    loop {
        return Ok(match answer_to("Which? [Enter leaves]").await?.unwrap_or_default().to_lowercase().as_str() {
            "e" => Next::Edit,
            "a" => Next::AskAgent,
            "s" => Next::SaveAnyway,
            "" | "q" => Next::Leave,
            _ => continue,
        });
    }
}

async fn choose(label: &str, proposed: String) -> Result<String> {
    let shown = if proposed.is_empty() { "none".into() } else { text::plain(&proposed) };
    let mut label = label;
    loop {
        let answer = answer_to(&format!("{label} [{shown}]")).await?;
        match answer.context("There was no answer, so nothing was saved. --yes accepts what is proposed.")?.as_str() {
            "" | "y" | "Y" | "yes" => return Ok(proposed),
            "-" | "none" => return Ok(String::new()),
            "n" | "N" | "no" => label = "Type another, - for none, or Ctrl-C to leave",
            other => return Ok(other.to_owned()),
        }
    }
}

/// `None` at the end of the input. It reads on a thread, since a proof has taken the signals over for good.
async fn answer_to(question: &str) -> Result<Option<String>> {
    let ctrl_c = follow::ctrl_c();
    let mut terminations = Terminations::listen();
    write!(std::io::stderr(), "{question}: ")?;
    let (sender, line) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(std::io::stdin().lines().next().transpose()));
    let answer = tokio::select! {
        line = line => Some(line??),
        () = ctrl_c => None,
        () = terminations.next() => None,
    };
    if !matches!(answer, Some(Some(_))) {
        output::tell("");
    }
    Ok(answer.ok_or(output::Exit(follow::INTERRUPTED))?.map(|line| line.trim().to_owned()))
}
