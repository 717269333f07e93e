//! `offshoot init`: proposes a project's commands, proves them in a new worktree, and saves them in home.

mod advice;
mod dialogue;
mod optional;
mod propose;
mod prove;
mod spoil;

use super::output;
use super::trust;
use crate::home::projects::{Commands, ProjectFolder, Saved};
use crate::home::{Home, config::Config};
use crate::launch::{commands, confinement::expand_all};
use crate::model::{Origin, Spec, Trust};
use crate::os::job::Cancelled;
use crate::protocol::{Env, NEEDS_WRITABLE, Proposal};
use crate::supervisor::jobs::Denials;
use crate::wording::{commands as wording, confinement, text};
use anyhow::{Context, Result, bail, ensure};
use dialogue::{Given, Next};
use propose::Steps;
use std::io::IsTerminal;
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
    /// The command that runs in a worktree before it is removed; "" for none
    #[arg(long, value_name = "COMMAND")]
    teardown: Option<String>,
    /// Ignored files that a worktree copies, as a line of .gitignore; repeat it for more, "" for none
    #[arg(long, value_name = "PATTERN")]
    copy: Option<Vec<String>>,
    /// A path outside the worktree that this project's agents and commands may write to; repeat it for more
    #[arg(long, value_name = "PATH")]
    writable: Vec<String>,
    /// Save the commands without proving them
    #[arg(long)]
    force: bool,
    /// A Pi that runs this verb knows already.
    #[arg(long, hide = true)]
    trusted: Option<bool>,
    /// For a Pi: only print what an agent with this model proposes. Stdin has what came of the given commands.
    #[arg(long, hide = true, value_name = "MODEL")]
    ask: Option<String>,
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
    Ok(proposal_and_steps(home, &folder_of(cwd)?, trust)?.0)
}

/// The steps are those of the check that the project's files suggest.
fn proposal_and_steps(home: &Home, folder: &ProjectFolder, trust: Trust) -> Result<(Proposal, Steps)> {
    let env = Env::of_this_process();
    let found = propose::propose(folder, &env);
    let team = of_team(folder, trust)?;
    let (saved, copy) = folder.read(home)?.map(|saved| (saved.commands, saved.copy)).unzip();
    let saved = saved.unwrap_or_default();
    let check = saved.check.or(team.check).unwrap_or(found.check.line());

    let mut notes = Vec::new();
    if check == found.check.line() {
        notes.extend((!found.check.optional.is_empty()).then(|| wording::OPTIONAL_STEPS.to_owned()));
        let lacks_tests = !check.is_empty() && found.check.tests.is_empty();
        notes.extend(lacks_tests.then(|| wording::NO_TESTS.to_owned()));
        notes.extend((!found.missing.is_empty()).then(|| wording::missing_programs(&found.missing)));
    }
    if let (false, Ok(Some((file, _)))) = (trust == Trust::Given, commands::in_settings(&folder.path())) {
        notes.push(wording::untrusted(&file));
    }
    notes.extend(commands::environment_notes(folder, &env));
    let databases = crate::environment::databases(&folder.top, &found.env_files, &env);
    notes.extend((!databases.is_empty()).then(|| wording::shared_databases(&databases)));
    let setup = saved.setup.or(team.setup).unwrap_or(found.setup);
    Ok((Proposal { setup, check, copy: copy.unwrap_or(found.copy), notes }, found.check))
}

struct Init<'a> {
    home: &'a Home,
    folder: ProjectFolder,
    trust: Trust,
    /// Those of the check that the project's files suggest.
    steps: Steps,
    teardown: Option<String>,
    /// What the person has made writable during this `init`.
    writable: Vec<String>,
    denials: Denials,
}

pub async fn run(home: &Home, args: Args) -> Result<()> {
    Config::read(home)?;
    let folder = folder_of(&std::env::current_dir()?)?;
    let trust = match args.trusted {
        Some(is_trusted) => trust::of_flag(is_trusted),
        None => trust::for_commands(home, &folder.path()).await,
    };
    let (proposed, steps) = proposal_and_steps(home, &folder, trust)?;
    let given = Given { setup: args.setup, check: args.check, copy: args.copy };
    if let Some(model) = args.ask {
        let failure = std::io::read_to_string(std::io::stdin())?;
        return output::print_json(&advice::ask_agent(home, &given.over(proposed), &failure, Some(model)).await?);
    }
    proposed.notes.iter().for_each(|note| output::tell(note));
    let teardown = args.teardown.or(folder.read(home)?.and_then(|saved| saved.commands.teardown));
    let mut init = Init { home, folder, trust, steps, teardown, writable: args.writable, denials: Denials::default() };

    // With `--check` there may be nothing left that needs a yes.
    let asks = !args.yes && (given.check.is_none() || given.setup.is_none() && !proposed.setup.is_empty());
    let mut chosen = if asks { init.first_choice(proposed, &given).await? } else { given.over(proposed) };
    let is_attended = asks || !args.yes && std::io::stdin().is_terminal();
    loop {
        show(&chosen)?;
        if args.force {
            return init.save(chosen);
        }
        let proof = match init.prove(&chosen).await {
            Err(error) if error.is::<Cancelled>() => return Err(error),
            proof => proof,
        };
        // Also after a pass, which may have left out a step that was denied.
        let mut needed = confinement::remedies(&init.denials.take());
        needed.retain(|path| !init.writable.contains(path));
        let allowed = if is_attended { dialogue::allow(&needed).await? } else { Vec::new() };
        if !allowed.is_empty() {
            init.writable.extend(allowed);
            continue;
        }
        let failure = match proof {
            Ok(check) => return init.save(Proposal { check, ..chosen }),
            Err(error) => format!("{error:#}"),
        };
        // A Pi goes on with dialogs of its own.
        ensure!(args.trusted.is_none(), "{failure}\nNothing was saved.\n{NEEDS_WRITABLE}{}", serde_json::json!(needed));
        let flags = text::shell_line(needed.iter().flat_map(|path| ["--writable", path]));
        let change = if needed.is_empty() { "other commands" } else { &flags };
        ensure!(is_attended, "{failure}\nNothing was saved. Try again with {change}, or add --force.");
        output::complain(&failure);
        let next = match dialogue::after_failure().await? {
            Next::Edit => chosen,
            Next::AskAgent => init.advice(chosen, &failure).await,
            Next::SaveAnyway => return init.save(chosen),
            Next::Leave => bail!("Nothing was saved."),
        };
        chosen = dialogue::settle(next, &Given::default()).await?;
    }
}

fn show(Proposal { setup, check, copy, .. }: &Proposal) -> Result<()> {
    ensure!(
        !check.is_empty(),
        "No tests were found here. Name the command that runs them: offshoot init --check COMMAND"
    );
    for (label, value) in [("set-up", setup), ("check", check), ("copy", &text::shell_line(copy))] {
        output::print(format!("{label:8}{}", if value.is_empty() { "none".into() } else { text::plain(value) }))?;
    }
    Ok(())
}

impl Init<'_> {
    async fn first_choice(&self, mut proposed: Proposal, given: &Given) -> Result<Proposal> {
        if given.check.is_none() && proposed.check.is_empty() && dialogue::wants_agent().await? {
            proposed = self.advice(proposed, "").await;
        }
        dialogue::settle(proposed, given).await
    }

    /// If the agent fails, the person goes on with what they had.
    async fn advice(&self, tried: Proposal, failure: &str) -> Proposal {
        output::tell("An agent is reading the project…");
        match advice::ask_agent(self.home, &tried, failure, None).await {
            Ok(advised) => {
                advised.notes.iter().for_each(|note| output::tell(note));
                advised
            }
            Err(error) => {
                output::complain(&format!("{error:#}"));
                tried
            }
        }
    }

    /// Returns the check as it has passed. One that the person or a model has written stays whole.
    async fn prove(&self, chosen: &Proposal) -> Result<String> {
        let Init { home, folder, .. } = self;
        let is_suggested = chosen.check == self.steps.line();
        let steps = if is_suggested { self.steps.clone() } else { Steps::whole(&chosen.check) };
        let config = Config::read(home)?;
        let env = Env::of_this_process();
        let own = Commands {
            setup: Some(chosen.setup.clone()),
            check: Some(chosen.check.clone()),
            teardown: self.teardown.clone(),
        };
        let mut spec =
            Spec { cwd: folder.path(), trust: self.trust, launcher: config.launcher.clone(), ..Spec::default() };
        commands::choose(home, &config, Some((Origin::Init(folder.file(home)), own)), true, &mut spec, &env)?;
        spec.copy.clone_from(&chosen.copy);
        spec.copy.extend(commands::needed_files(folder, &spec, &env));
        spec.confinement.writable.extend(expand_all(&self.writable, &folder.path()));
        let check = prove::prove(home, &config, spec, steps, &self.denials).await?.line();
        if check != chosen.check {
            output::print(format!("The check is now: {}", text::plain(&check)))?;
        }
        Ok(check)
    }

    fn save(&self, Proposal { setup, check, copy, .. }: Proposal) -> Result<()> {
        let Init { home, folder, .. } = self;
        // What is the team's stays theirs, so that their later changes reach the user.
        let team = of_team(folder, self.trust)?;
        let own = |line: String, theirs: Option<String>| Some(line).filter(|line| Some(line) != theirs.as_ref());
        let teardown = self.teardown.clone();
        let commands = Commands { setup: own(setup, team.setup), check: own(check, team.check), teardown };
        let mut before = folder.read(home)?.unwrap_or_default();
        before.allow(&self.writable);
        folder.save(home, &Saved { project: folder.path(), commands, copy, ..before })?;
        output::print(format!("Saved for this project, in {}.", text::plain(&folder.file(home).to_string_lossy())))
    }
}
