use super::output::{self, Format, GREEN, RED};
use super::packages::{self, Package};
use super::trust;
use crate::home::{Home, config::Config, projects::ProjectFolder};
use crate::launch::{self, catalog::Catalog, commands};
use crate::model::{Origin, Spec, Trust};
use crate::panes;
use crate::protocol::Env;
use crate::store::Stored;
use crate::wording::{commands as wording, text};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

/// Each registers a tool or command that Offshoot registers too.
const CLASHING: [&str; 4] = ["pi-codex-subagents", "pi-subtask", "pi-btw", "pi-subagents"];

/// Public.
#[derive(serde::Serialize)]
struct Finding {
    check: &'static str,
    ok: bool,
    /// For a problem, with its remedy.
    detail: String,
}

#[derive(clap::Args)]
pub struct Args {
    /// Print what a bug report needs: versions, checks, configuration without secrets, and the end of the log
    #[arg(long, conflicts_with = "json")]
    report: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(home: &Home, Args { report, format }: Args) -> Result<()> {
    let pi = std::env::var_os("PI_SUBAGENT_PI_BIN").filter(|path| !path.is_empty()).unwrap_or("pi".into());
    let config = Config::read(home);
    let fallback = Config::salvage(home);
    let settings = config.as_ref().unwrap_or(&fallback);
    let packages = packages::installed(home);
    let known = packages.as_deref().unwrap_or_default();
    let cwd = std::env::current_dir()?;
    let project = project(home, settings, &cwd, trust::for_commands(home, &cwd).await, report);
    let checks = [
        ("pi", version(pi, [1, 8], "Install it with `npm install -g @earendil-works/pi-coding-agent`")),
        ("node", version("node".into(), [22, 19], "Install Node 22.19 or newer, unless your Pi is a compiled binary")),
        ("binary", binary(known)),
        (
            "configuration",
            config.as_ref().map_err(|error| anyhow!("{error:#}")).and_then(|config| configuration(home, config)),
        ),
        ("templates", templates(home, settings)),
        ("storage", storage(home, settings)),
        ("disk", Ok(super::clean::disk_use(home).unwrap_or_else(|error| format!("unknown: {error:#}")))),
        ("socket", socket()),
        ("confinement", Ok(confinement(settings))),
        ("panes", pane_host(settings)),
        ("packages", packages.as_ref().map_err(|error| anyhow!("{error:#}")).and_then(|all| clashes(home, all))),
    ];
    let checks = Vec::from_iter(checks.into_iter().chain(project).map(|(check, found)| Finding {
        check,
        ok: found.is_ok(),
        detail: found.unwrap_or_else(|error| format!("{error:#}")),
    }));

    if report {
        super::report::print_versions()?;
    }
    if format.json {
        output::print_json(&checks)?;
    } else {
        for Finding { check, ok, detail } in &checks {
            let (style, mark) = if *ok { (GREEN, "ok") } else { (RED, "problem") };
            output::print(format!(
                "{style}{mark:8}{style:#}{check:14}{}",
                text::plain(detail).replace('\n', &format!("\n{:22}", ""))
            ))?;
        }
    }
    if report {
        super::report::print_configuration_and_log(home)?;
    }
    let problems: Vec<_> = checks.iter().filter(|check| !check.ok).map(|check| check.check).collect();
    ensure!(problems.is_empty(), "to fix: {}", problems.join(", "));
    Ok(())
}

fn none_of(problems: Vec<String>, fine: String) -> Result<String> {
    if problems.is_empty() { Ok(fine) } else { Err(anyhow!(problems.join("\n"))) }
}

fn version(program: OsString, oldest: [u32; 2], remedy: &str) -> Result<String> {
    let path = which::which(&program).map_err(|_| anyhow!("{} was not found. {remedy}.", program.display()))?;
    let output = crate::os::spawn::output(Command::new(&path).arg("--version").stdin(Stdio::null()))
        .with_context(|| format!("Cannot run {}. {remedy}", path.display()))?;
    let version = text::one_line(&String::from_utf8_lossy(&output.stdout), 40);
    let numbers: Vec<u32> =
        version.trim_start_matches('v').split('.').map_while(|number| number.parse().ok()).collect();
    let [major, minor] = oldest;
    ensure!(
        numbers[..] >= oldest[..],
        "{} gives the version \"{version}\"; Offshoot needs {major}.{minor}. {remedy}.",
        path.display()
    );
    Ok(format!("{version} at {}", path.display()))
}

fn binary(packages: &[Package]) -> Result<String> {
    let own = format!("{} at {}", env!("CARGO_PKG_VERSION"), std::env::current_exe()?.display());
    let Some(Package { folder, .. }) = packages.iter().find(|package| package.name == "pi-offshoot") else {
        return Ok(format!("{own}; Pi's settings do not name Offshoot, so it loads only with -e"));
    };
    let built = folder.join(format!("target/release/offshoot{}", std::env::consts::EXE_SUFFIX));
    if folder.join("Cargo.toml").exists() && !built.exists() {
        bail!("{} is missing. Run `npm run build` in {}.", built.display(), folder.display());
    }
    Ok(own)
}

fn configuration(home: &Home, config: &Config) -> Result<String> {
    let mut problems: Vec<_> =
        config.warnings.iter().map(|warning| format!("{warning} Remove or correct it.")).collect();
    problems.extend(launch::check_default_extensions(home, config, &std::env::current_dir()?));
    let missing = config.launcher.first().filter(|program| which::which(program).is_err());
    problems.extend(
        missing.map(|program| format!("The launcher {program} was not found. Install it, or correct `launcher`.")),
    );
    none_of(problems, config.file.as_ref().map_or("defaults".into(), |file| file.display().to_string()))
}

/// The commands that an agent with a worktree would get here, unless its template has others.
fn project(
    home: &Home,
    config: &Config,
    cwd: &Path,
    trust: Trust,
    is_public: bool,
) -> Vec<(&'static str, Result<String>)> {
    let (mut spec, env) = (Spec { cwd: cwd.to_owned(), trust, ..Spec::default() }, Env::of_this_process());
    let mut notes = match commands::choose(home, config, None, true, &mut spec, &env) {
        Ok(notes) => notes,
        Err(error) => return vec![("project", Err(error))],
    };
    notes.extend(ProjectFolder::of(cwd).iter().flat_map(|here| commands::environment_notes(here, &env)));
    let row = |name, line: Option<String>, origin: Option<Origin>| {
        // A command may hold a key.
        let line = line.map(|line| if is_public { "(hidden)".to_owned() } else { line });
        let detail = match (line, origin.as_ref().map(wording::origin)) {
            (Some(line), Some(origin)) => format!("{line}\nfrom {origin}"),
            (None, Some(origin)) => format!("none, as set by {origin}"),
            (_, None) => "none; `offshoot init` proposes one".into(),
        };
        (name, Ok(detail))
    };
    let mut rows = vec![row("setup", spec.setup, spec.origins.setup), row("check", spec.check, spec.origins.check)];
    rows.extend(spec.teardown.is_some().then(|| row("teardown", spec.teardown, spec.origins.teardown)));
    rows.extend((!notes.is_empty()).then(|| ("project", Ok(notes.join("\n")))));
    rows
}

fn templates(home: &Home, config: &Config) -> Result<String> {
    let Catalog { templates, warnings, .. } = Catalog::read(home, config, Some(&std::env::current_dir()?));
    none_of(warnings, format!("{} found", templates.len()))
}

fn storage(home: &Home, config: &Config) -> Result<String> {
    let folder = config.storage(home);
    let nearest = folder.ancestors().find(|folder| folder.exists()).unwrap_or(&folder);
    let probe = tempfile::tempfile_in(nearest).and_then(|mut file| std::io::Write::write_all(&mut file, b"probe"));
    probe.with_context(|| format!("Cannot write in {}. Free some space, or set storageDir", nearest.display()))?;
    let Stored { agents, mut warnings } = Stored::of_all(&folder)?;
    let log = home.crash_log();
    warnings.extend(log.exists().then(|| format!("A supervisor failed. Report {}, then delete it.", log.display())));
    none_of(warnings, format!("{} agents in {}", agents.len(), folder.display()))
}

fn socket() -> Result<String> {
    let (_listener, endpoint, _folder) = crate::ipc::listener::open()?;
    Ok(format!("in {}", endpoint.folder.parent().unwrap_or(&endpoint.folder).display()))
}

/// A system that cannot confine is no problem that the user could fix.
fn confinement(config: &Config) -> String {
    if config.confine == Some(false) {
        "off, as set by \"confine\": false".into()
    } else if !config.launcher.is_empty() {
        "left to the launcher".into()
    } else {
        launch::confinement::shortfall().unwrap_or("writes and signals stay in a worktree, as tried on decoys".into())
    }
}

fn pane_host(config: &Config) -> Result<String> {
    let Some((host, program)) = panes::find_host(config) else {
        return Ok("none here, so /btw stays in Pi's terminal".into());
    };
    ensure!(
        which::which(&program).is_ok(),
        "This is {}, but {program} was not found. Put it on PATH, or drop it from btw.hosts.",
        host.name()
    );
    Ok(format!("/btw opens in {}", host.name()))
}

fn clashes(home: &Home, packages: &[Package]) -> Result<String> {
    let is_clashing = |name: &str| CLASHING.contains(&name.rsplit('/').next().unwrap_or(name));
    let installed = packages.iter().filter(|package| is_clashing(&package.name));
    let mut problems: Vec<_> =
        installed.map(|old| format!("{} clashes with Offshoot. Run `{}`.", old.name, old.removal)).collect();
    let copies = CLASHING.iter().map(|name| home.agent_dir.join("extensions").join(name)).filter(|copy| copy.exists());
    problems.extend(copies.map(|copy| format!("{} clashes with Offshoot. Move it away.", copy.display())));
    none_of(problems, "none clashes".into())
}
