//! An agent's `setup`, `check` and `teardown`, and what its worktree copies. The commands run without anyone being
//! asked, so only the user may supply them.

use super::catalog::Catalog;
use super::template::Template;
use crate::environment;
use crate::home::config::Config;
use crate::home::projects::{Commands, ProjectFolder, SETTINGS};
use crate::home::{Home, read_text};
use crate::model::{MCP, Origin, Spec, Trust};
use crate::os::files;
use crate::protocol::Env;
use crate::wording::{Reader, commands as wording};
use anyhow::{Context, Result};
use serde::Deserialize;
use std::path::{Path, PathBuf};

#[derive(Deserialize)]
struct ProjectSettings {
    offshoot: Option<Commands>,
}

/// The commands in a folder's `.pi/settings.json`, whether or not the project is trusted.
pub fn in_settings(folder: &Path) -> Result<Option<(PathBuf, Commands)>> {
    let file = folder.join(SETTINGS);
    if !file.exists() {
        return Ok(None);
    }
    let settings: Option<ProjectSettings> = jsonc_parser::parse_to_serde_value(&read_text(&file)?, &Default::default())
        .with_context(|| format!("Fix {}, where the commands under offshoot are strings", file.display()))?;
    let commands = settings.and_then(|settings| settings.offshoot).filter(|commands| *commands != Commands::default());
    Ok(commands.map(|commands| (file, commands)))
}

/// Reads an agent's commands anew, for a run or a landing. A `--check` stays. Returns notes for the user.
pub fn refresh(home: &Home, config: &Config, spec: &mut Spec, env: &Env) -> Result<Vec<String>> {
    if spec.fork.is_some() && spec.worktree.is_none() {
        return Ok(Vec::new());
    }
    let project = (spec.trust != Trust::Withheld).then_some(&*spec.cwd);
    let template = match &spec.template {
        Some(name) => Catalog::read(home, config, project).get(name).map_or_else(|| remembered(spec), of_template),
        None => None,
    };
    let builds = spec.worktree.as_ref().is_some_and(|plan| plan.on_top_of.is_none() || !spec.is_read_only());
    choose(home, config, template, builds, spec, env)
}

/// For a step that a faulty file must not block. The agent then keeps its commands, and this returns a warning.
pub fn refresh_or_keep(home: &Home, spec: &mut Spec, env: &Env) -> Option<String> {
    let mut fresh = spec.clone();
    let refreshed = Config::read(home).and_then(|config| refresh(home, &config, &mut fresh, env));
    refreshed.map(|_| *spec = fresh).err().map(|error| format!("The commands of its last run were used: {error:#}"))
}

pub fn of_template(template: &Template) -> Option<(Origin, Commands)> {
    let commands = Commands { setup: template.setup.clone(), check: template.check.clone(), teardown: None };
    Some((Origin::Template(template.file.clone()), commands))
}

/// A template that has been deleted still counts for the agents that were made from it.
fn remembered(spec: &Spec) -> Option<(Origin, Commands)> {
    let origins = [&spec.origins.setup, &spec.origins.check];
    let origin = origins.into_iter().flatten().find(|origin| matches!(origin, Origin::Template(_)))?;
    let own = |line: &Option<String>, from: &Option<Origin>| {
        (from.as_ref() == Some(origin)).then(|| line.clone().unwrap_or_default())
    };
    let commands = Commands {
        setup: own(&spec.setup, &spec.origins.setup),
        check: own(&spec.check, &spec.origins.check),
        teardown: None,
    };
    Some((origin.clone(), commands))
}

/// For each command the first place that has one wins: the template, `init`, the project, the configuration.
pub fn choose(
    home: &Home,
    config: &Config,
    template: Option<(Origin, Commands)>,
    in_worktree: bool,
    spec: &mut Spec,
    env: &Env,
) -> Result<Vec<String>> {
    let (mut places, mut notes) = (Vec::from_iter(template), Vec::new());
    if in_worktree {
        if let Some(here) = ProjectFolder::of(&spec.cwd) {
            let mut copy = Vec::new();
            places.extend(saved_by_init(home, &here, &mut copy)?);
            spec.copy = [copy, needed_files(&here, spec, env)].concat();
        }
        if spec.trust == Trust::Given {
            places.extend(in_settings(&spec.cwd)?.map(|(file, commands)| (Origin::Settings(file), commands)));
        } else if let Ok(Some((file, _))) = in_settings(&spec.cwd) {
            notes.push(wording::untrusted(&file));
        }
        places.extend(config.file.clone().map(|file| (Origin::Config(file), config.commands())));
    }
    if in_worktree {
        spec.confinement = super::confinement::choose(home, config, spec)?;
    }
    spec.skips_merged_check = !config.checks_merged();
    let first = |command: fn(&Commands) -> &Option<String>| {
        let found = places.iter().find_map(|(origin, commands)| Some((command(commands).clone()?, origin.clone())));
        let (line, origin) = found.unzip();
        (line.filter(|line| !line.trim().is_empty()), origin)
    };
    // Formats 1 and 2 stored no origin, so such a check may have come from the flag.
    if !spec.origins.check.as_ref().map_or(spec.check.is_some(), |origin| *origin == Origin::Flag) {
        (spec.check, spec.origins.check) = first(|commands| &commands.check);
    }
    if in_worktree {
        (spec.setup, spec.origins.setup) = first(|commands| &commands.setup);
        (spec.teardown, spec.origins.teardown) = first(|commands| &commands.teardown);
    }
    Ok(notes)
}

/// What was saved for this folder or the nearest one above. Its commands run in the folder that they were saved for.
fn saved_by_init(home: &Home, here: &ProjectFolder, copy: &mut Vec<String>) -> Result<Option<(Origin, Commands)>> {
    for (steps, folder) in here.and_above().enumerate() {
        let Some(saved) = folder.read(home)? else { continue };
        let there = |line: String| match steps == 0 || line.trim().is_empty() {
            true => line,
            false => format!("cd {} && {line}", vec![".."; steps].join("/")),
        };
        let Commands { setup, check, teardown } = saved.commands;
        let commands = Commands { setup: setup.map(there), check: check.map(there), teardown: teardown.map(there) };
        copy.extend(saved.copy);
        return Ok(Some((Origin::Init(folder.file(home)), commands)));
    }
    Ok(None)
}

/// What the parent itself is using, and git may ignore: its virtualenv, and the project's MCP servers.
pub fn needed_files(here: &ProjectFolder, spec: &Spec, env: &Env) -> Vec<String> {
    let mut paths = environment::active_virtualenvs(&here.top, env);
    // An agent keeps its virtualenv when it is resumed or landed from another shell.
    paths.extend(environment::virtualenvs_among(&here.top, &spec.copy));
    paths.sort();
    paths.dedup();
    let servers = here.subfolder.join(".pi/mcp.json");
    let has_mcp = spec.loads_extension(MCP) || spec.fork.is_some();
    if has_mcp && spec.trust == Trust::Given && here.top.join(&servers).exists() {
        paths.push(servers);
    }
    paths.iter().map(|path| pattern_for(path)).collect()
}

/// What a worktree of this project cannot have to itself, or cannot have at all.
pub fn environment_notes(here: &ProjectFolder, env: &Env) -> Vec<String> {
    let shared = environment::shared_environments(&here.top, env);
    let outside = environment::outside_dependencies(&here.top, &here.subfolder);
    let lacking = (!outside.is_empty()).then(|| wording::outside_dependencies(&outside));
    shared.iter().map(|folder| wording::shared_installs(folder)).chain(lacking).collect()
}

/// Says once for each project that it has no check. One that the user has turned off is no news.
pub fn take_notice(home: &Home, spec: &Spec, reader: Reader) -> Option<String> {
    if spec.worktree.is_none() || spec.is_read_only() || spec.check.is_some() || spec.origins.check.is_some() {
        return None;
    }
    let record = ProjectFolder::of(&spec.cwd)?.and_above().last()?.file(home).with_extension("noticed");
    if record.exists() {
        return None;
    }
    // If this fails, it is only said again.
    files::create_folder(record.parent()?).and_then(|()| files::write(&record, b"")).ok();
    Some(wording::no_check(reader))
}

/// The line of `.worktreeinclude` that names just this path, which is relative to the top of the checkout.
pub fn pattern_for(path: &Path) -> String {
    let escape = |c: char| if "\\*?[]{} ".contains(c) { format!("\\{c}") } else { c.to_string() };
    path.iter().map(|name| format!("/{}", name.to_string_lossy().chars().map(escape).collect::<String>())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::home::projects::Saved;
    use crate::model::WorktreePlan;
    use std::fs;

    struct Scene {
        _folder: tempfile::TempDir,
        root: PathBuf,
        home: Home,
    }

    impl Scene {
        fn new() -> Scene {
            let folder = tempfile::tempdir().unwrap();
            let root = dunce::canonicalize(folder.path()).unwrap();
            let scene = Scene { home: Home { agent_dir: root.join("pi") }, root, _folder: folder };
            ["one/.git/HEAD", "one/src/deep/a", "two/.git/HEAD"].iter().for_each(|file| scene.write(file, ""));
            scene
        }

        fn write(&self, path: &str, text: &str) {
            fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
            fs::write(self.root.join(path), text).unwrap();
        }

        fn init(&self, folder: &str, json: &str) {
            let saved: Saved = serde_json::from_str(json).unwrap();
            ProjectFolder::of(&self.root.join(folder)).unwrap().save(&self.home, &saved).unwrap();
        }

        fn spec(&self, folder: &str) -> Spec {
            let worktree = r#"{"repository": "", "subfolder": "", "branch": "", "head": ""}"#;
            let worktree: WorktreePlan = serde_json::from_str(worktree).unwrap();
            Spec { cwd: self.root.join(folder), worktree: Some(worktree), ..Spec::default() }
        }

        fn refresh(&self, spec: &mut Spec) -> Vec<String> {
            refresh(&self.home, &Config::read(&self.home).unwrap(), spec, &Env::default()).unwrap()
        }

        fn check_in(&self, folder: &str) -> Option<String> {
            let mut spec = self.spec(folder);
            self.refresh(&mut spec);
            spec.check
        }
    }

    #[test]
    fn what_init_saved_holds_in_its_project_alone() {
        let scene = Scene::new();
        scene.init("one", r#"{"check": "make test"}"#);
        scene.write("one/.git/worktrees/linked/commondir", "../..\n");
        scene.write("linked/.git", "gitdir: ../one/.git/worktrees/linked\n");
        let checks = ["one", "linked", "one/src/deep", "two"].map(|folder| scene.check_in(folder));
        let expected = [Some("make test"), Some("make test"), Some("cd ../.. && make test"), None];
        assert_eq!(checks.each_ref().map(Option::as_deref), expected);
    }

    #[test]
    fn each_command_comes_from_the_first_place_that_has_it() {
        let scene = Scene::new();
        scene.write("pi/offshoot/config.json", r#"{"setup": "global", "check": "global", "teardown": "global"}"#);
        scene.write("one/.pi/settings.json", r#"{"offshoot": {"setup": "team", "check": "team"}}"#);
        scene.init("one", r#"{"setup": ""}"#);
        let mut spec = scene.spec("one");
        let notes = scene.refresh(&mut spec);
        assert_eq!(spec.check.as_deref(), Some("global"));
        assert!(notes[0].contains("settings.json") && notes[0].contains("/trust"), "{notes:?}");

        spec.trust = Trust::Given;
        assert!(scene.refresh(&mut spec).is_empty());
        let lines = [&spec.setup, &spec.check, &spec.teardown].map(Option::as_deref);
        assert_eq!(lines, [None, Some("team"), Some("global")]);
        assert_eq!(spec.origins.check, Some(Origin::Settings(scene.root.join("one/.pi/settings.json"))));
        assert!(matches!(spec.origins.setup, Some(Origin::Init(_))));
    }

    #[test]
    fn commands_are_read_anew_but_a_flag_and_a_deleted_template_stay() {
        let scene = Scene::new();
        scene.write("pi/offshoot/config.json", r#"{"check": "global"}"#);
        let mut spec = Spec { template: Some("mine".into()), ..scene.spec("one") };
        for line in ["typo", "right"] {
            scene.write("pi/offshoot/agents/mine.md", &format!("---\nname: mine\nsetup: {line}\n---\n"));
            scene.refresh(&mut spec);
            assert_eq!(spec.setup.as_deref(), Some(line));
        }
        fs::remove_file(scene.root.join("pi/offshoot/agents/mine.md")).unwrap();
        for (check, origin) in [(Some("flag"), Some(Origin::Flag)), (None, Some(Origin::Flag)), (Some("old"), None)] {
            (spec.check, spec.origins.check) = (check.map(String::from), origin);
            scene.refresh(&mut spec);
            assert_eq!((spec.setup.as_deref(), spec.check.as_deref()), (Some("right"), check));
        }
    }
}
