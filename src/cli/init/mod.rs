//! `offshoot init`: proposes a project's commands, proves them in a scratch worktree, and saves them in home.

mod propose;
mod prove;
mod python;
mod spoil;
mod tool;

use super::output;
use super::trust;
use crate::home::projects::{Commands, ProjectFolder, Saved};
use crate::home::{Home, config::Config};
use crate::launch::commands;
use crate::model::{Origin, Spec, Trust};
use crate::protocol::{Env, Proposal};
use crate::wording::{commands as wording, text};
use anyhow::{Context, Result, ensure};
use std::io::Write;
use std::path::Path;

#[derive(clap::Args)]
pub struct Args {
    /// Accept what is proposed
    #[arg(short, long)]
    yes: bool,
    /// The command that readies a new worktree; "" for none
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// The command that judges an agent's work
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// Ignored files that a worktree copies, as a line of .gitignore; repeat it for more, "" for none
    #[arg(long, value_name = "PATTERN")]
    copy: Option<Vec<String>>,
    /// Save the commands without proving them
    #[arg(long)]
    force: bool,
    /// A Pi that runs this verb knows already.
    #[arg(long, hide = true)]
    trusted: Option<bool>,
}

fn folder_of(cwd: &Path) -> Result<ProjectFolder> {
    ProjectFolder::of(cwd).context("This is no git repository, and a worktree needs one. Run `git init` and commit")
}

/// The team's commands, if they count.
fn of_team(folder: &ProjectFolder, trust: Trust) -> Result<Commands> {
    let settings = if trust == Trust::Given { commands::in_settings(&folder.path())? } else { None };
    Ok(settings.map(|(_, commands)| commands).unwrap_or_default())
}

/// What has been saved before, or else what the team has, or else what the project's files suggest.
pub fn proposal(home: &Home, cwd: &Path, trust: Trust) -> Result<Proposal> {
    let folder = folder_of(cwd)?;
    let (mut proposal, team) = (propose::propose(&folder, &Env::of_this_process()), of_team(&folder, trust)?);
    let (saved, copy) = folder.read(home)?.map(|saved| (saved.commands, saved.copy)).unzip();
    let saved = saved.unwrap_or_default();
    proposal.setup = saved.setup.or(team.setup).unwrap_or(proposal.setup);
    proposal.check = saved.check.or(team.check).unwrap_or(proposal.check);
    proposal.copy = copy.unwrap_or(proposal.copy);
    if let (false, Ok(Some((file, _)))) = (trust == Trust::Given, commands::in_settings(cwd)) {
        proposal.notes.push(wording::untrusted(&file));
    }
    proposal.notes.extend(commands::environment_notes(&folder, &Env::of_this_process()));
    Ok(proposal)
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    let config = Config::read(home)?;
    let folder = folder_of(&std::env::current_dir()?)?;
    let trust = match args.trusted {
        Some(is_trusted) => trust::of_flag(is_trusted),
        None => trust::for_commands(home, &folder.path()).await,
    };
    let proposed = proposal(home, &folder.path(), trust)?;
    proposed.notes.iter().for_each(|note| output::tell(note));
    let Proposal { setup, check, copy, .. } = settle(proposed, &args)?;
    ensure!(
        !check.is_empty(),
        "No tests were found here. Name the command that runs them: offshoot init --check COMMAND"
    );
    for (label, value) in [("set-up", &setup), ("check", &check), ("copy", &text::shell_line(&copy))] {
        output::print(format!("{label:8}{}", if value.is_empty() { "none".into() } else { text::plain(value) }))?;
    }

    let chosen = Commands { setup: Some(setup.clone()), check: Some(check.clone()), teardown: None };
    // What is the team's stays theirs, so that their later changes reach the user.
    let team = of_team(&folder, trust)?;
    let own = |line: String, theirs: Option<String>| Some(line).filter(|line| Some(line) != theirs.as_ref());
    let teardown = folder.read(home)?.and_then(|saved| saved.commands.teardown);
    let commands = Commands { setup: own(setup, team.setup), check: own(check, team.check), teardown };
    let writable = folder.read(home)?.unwrap_or_default().writable;
    let saved = Saved { project: folder.path(), commands, copy, writable };
    if !args.force {
        let (env, origin) = (Env::of_this_process(), Origin::Init(folder.file(home)));
        let mut spec = Spec { cwd: folder.path(), trust, launcher: config.launcher.clone(), ..Spec::default() };
        commands::choose(home, &config, Some((origin, chosen)), true, &mut spec, &env)?;
        spec.copy.clone_from(&saved.copy);
        spec.copy.extend(commands::needed_files(&folder, &spec, &env));
        let proof = prove::prove(home, config.storage(home), spec).await;
        proof.map_err(|error| {
            anyhow::anyhow!("{error:#}\nNothing was saved. Try again with other commands, or add --force.")
        })?;
    }
    folder.save(home, &saved)?;
    output::print(format!("Saved for this project, in {}.", text::plain(&folder.file(home).to_string_lossy())))
}

/// Asks for each value that no flag has given. With `--check` there may be nothing left that needs a yes.
fn settle(proposed: Proposal, args: &Args) -> Result<Proposal> {
    let asks = !args.yes && (args.check.is_none() || args.setup.is_none() && !proposed.setup.is_empty());
    if asks {
        output::tell("Press Enter to accept each line, or type another; - means none.");
    }
    let choose = |label, given: Option<String>, proposed: String| match given {
        None if asks => ask(label, proposed),
        given => Ok(given.unwrap_or(proposed).trim().to_owned()),
    };
    let setup = choose("Set up each worktree with", args.setup.clone(), proposed.setup)?;
    let check = choose("Check the work with", args.check.clone(), proposed.check)?;
    let copy =
        choose("Copy these ignored files", args.copy.as_ref().map(text::shell_line), text::shell_line(proposed.copy))?;
    let mut copy = shlex::split(&copy).context("The files to copy have an open quote. Nothing was saved")?;
    copy.retain(|pattern| !pattern.is_empty());
    Ok(Proposal { setup, check, copy, notes: Vec::new() })
}

fn ask(label: &str, proposed: String) -> Result<String> {
    write!(
        std::io::stderr(),
        "{label} [{}]: ",
        if proposed.is_empty() { "none".into() } else { text::plain(&proposed) }
    )?;
    let mut answer = String::new();
    if std::io::stdin().read_line(&mut answer)? == 0 {
        output::tell("");
        anyhow::bail!("There was no answer, so nothing was run or saved. --yes accepts what is proposed.");
    }
    Ok(match answer.trim() {
        "" | "y" | "Y" | "yes" => proposed,
        "-" | "none" => String::new(),
        "n" | "N" | "no" => return ask("Type another, - for none, or Ctrl-C to leave", proposed),
        other => other.to_owned(),
    })
}
