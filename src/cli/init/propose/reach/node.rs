//! Follows the scripts of a `package.json`, through the package managers and the runners of a workspace.

use super::super::part::Language::JavaScript;
use super::super::project::Folder;
use super::super::shell::{self, Variables};
use super::super::toolchains::node::{MANIFEST, members_of, script_of, uses};
use super::super::words::{has_any, is_among, operands, values_of};
use super::Reach;
use crate::wording::text::shell_line;

const MANAGERS: &str = "npm pnpm yarn bun nr";
const CHANGE_FOLDER: &str = "-C --dir --prefix --cwd";
const PICK_MEMBERS: &str = "--filter -F --workspace workspace --scope";
const ALL_MEMBERS: &str = "-r --recursive --workspaces -ws workspaces";
/// Between a manager and the name of a script.
const FILLERS: &str = "run run-script workspaces foreach workspace recursive";
/// With one of these, what runs depends on git's history.
const BY_HISTORY: &str = "affected --affected --since";

/// Returns whether the words start scripts.
pub fn follow(reach: &mut Reach, folder: Folder, words: &[String]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    match program.as_str() {
        manager if is_among(MANAGERS, manager) => follow_manager(reach, folder, manager, arguments),
        "node" if has_any("--run", arguments) => follow_names(reach, &[folder], &values_of("--run", arguments)),
        "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" => follow_names(reach, &[folder], &operands("", arguments)),
        "turbo" | "nx" | "lerna" => {
            reach.is_partial |= has_any(BY_HISTORY, arguments);
            let names = [operands(PICK_MEMBERS, arguments), values_of("--target --targets", arguments)].concat();
            follow_names(reach, &picked_members(folder, &values_of(PICK_MEMBERS, arguments)), &names);
        }
        "concurrently" => {
            for command in operands("", arguments) {
                let short = command.split_once(':').filter(|(manager, _)| is_among(MANAGERS, manager));
                let script = short.map_or(command.into(), |(_, name)| format!("run-s {name}"));
                reach.follow_script(folder, &script, &Variables::default());
            }
        }
        _ => return false,
    }
    true
}

/// Whether a test runner with these arguments drives a real browser.
pub fn needs_browser(folder: Folder, arguments: &[String]) -> bool {
    let manifest = folder.json(MANIFEST);
    let has_stand_in = uses(&manifest, "jsdom") || uses(&manifest, "happy-dom");
    let settings = ["ts", "mts", "js", "mjs"].map(|ending| folder.text(&format!("vitest.config.{ending}"))).concat();
    let takes_all = !has_any("--project --config -c", arguments);
    uses(&manifest, "puppeteer") && !has_stand_in || takes_all && settings.contains("instances:")
}

fn follow_manager(reach: &mut Reach, folder: Folder, manager: &str, arguments: &[String]) {
    // To pnpm, `-w` means the workspace's root.
    let picking = if manager == "npm" { format!("{PICK_MEMBERS} -w") } else { PICK_MEMBERS.to_owned() };
    let with_values = format!("{CHANGE_FOLDER} {picking}");
    let is_filler = |at: usize| operands(&with_values, &arguments[..=at]).iter().all(|word| is_among(FILLERS, word));
    let Some(start) = (0..arguments.len()).find(|at| !is_filler(*at)) else { return };
    // npm reads its flags up to `--`, and the others hand all after the name to the script.
    let dashes = arguments.iter().position(|word| word == "--").filter(|at| *at > start);
    let own_end = if manager == "npm" { dashes.unwrap_or(arguments.len()) } else { start };
    let own = &arguments[..own_end];
    let passed_on = &arguments[own_end.max(start + 1)..];

    let way = values_of(CHANGE_FOLDER, own).first().copied().unwrap_or(".");
    let Some(path) = shell::within(folder.path, way) else { return };
    let folder = folder.project.at(&path);
    let filters = values_of(&picking, own);
    let has_members = has_any(ALL_MEMBERS, own) || !filters.is_empty();
    let targets = if has_members { picked_members(folder, &filters) } else { vec![folder] };
    reach.programs.extend((manager != "nr").then(|| manager.to_owned()));
    let name = if arguments[start] == "t" { "test" } else { &arguments[start] };
    let is_script = |target: &Folder| script_of(&target.json(MANIFEST), name).is_some();
    if targets.iter().any(is_script) {
        targets.iter().for_each(|target| follow_script(reach, *target, name, passed_on));
    } else if let Some(members) = name.strip_prefix('/').and_then(|pattern| pattern.strip_suffix('/')) {
        // pnpm takes a regular expression, which is mostly just the start of the names.
        let start: String =
            members.trim_start_matches('^').chars().take_while(|letter| !".*(".contains(*letter)).collect();
        follow_names(reach, &targets, &[&format!("{start}*")]);
    } else {
        targets.iter().for_each(|target| reach.follow(*target, &arguments[start..]));
    }
}

/// All of them, unless the filters plainly name some.
fn picked_members<'a>(folder: Folder<'a>, filters: &[&str]) -> Vec<Folder<'a>> {
    let all = members_of(folder.workspace_root(members_of));
    let is_picked = |member: &Folder| {
        let manifest = member.json(MANIFEST);
        let names = [manifest["name"].as_str().unwrap_or_default().into(), member.path.to_string_lossy()];
        let names_it =
            |filter: &&str| names.iter().any(|name| matches(filter.trim_matches(['.', '/', '{', '}']), name));
        filters.iter().any(names_it)
    };
    let picked: Vec<_> = all.iter().copied().filter(is_picked).collect();
    if picked.is_empty() { all } else { picked }
}

/// All from the first `*` on matches anything.
fn matches(pattern: &str, name: &str) -> bool {
    pattern.split_once('*').map_or(pattern == name, |(start, _)| name.starts_with(start))
}

fn follow_names(reach: &mut Reach, folders: &[Folder], patterns: &[&str]) {
    for folder in folders {
        let manifest = folder.json(MANIFEST);
        let names = manifest["scripts"].as_object().into_iter().flatten().map(|(name, _)| name);
        let is_named = |name: &&String| patterns.iter().flat_map(|list| list.split(',')).any(|one| matches(one, name));
        names.filter(is_named).for_each(|name| follow_script(reach, *folder, name, &[]));
    }
}

fn follow_script(reach: &mut Reach, folder: Folder, name: &str, arguments: &[String]) {
    let manifest = folder.json(MANIFEST);
    let Some(script) = script_of(&manifest, name) else { return };
    let passed_on = shell_line(arguments.iter().filter(|word| *word != "--"));
    // Yarn has run no such scripts since its second version.
    let has_hooks = !folder.and_above().any(|above| above.has(".yarnrc.yml"));
    let hook = |when: &str| script_of(&manifest, &format!("{when}{name}")).filter(|_| has_hooks).unwrap_or_default();
    let whole = format!("({})\n({script} {passed_on})\n({})", hook("pre"), hook("post"));
    reach.follow_task(folder, Some(JavaScript), name, |reach| {
        reach.follow_script(folder, &whole, &Variables::default())
    });
}
