//! Follows the tasks that a project has written down: for make, just, Task, Composer or Deno, or as a shell script.

use super::super::part::Language;
use super::super::project::Folder;
use super::super::shell::{self, Variables};
use super::super::words::{is_among, operands, values_of};
use super::Reach;
use crate::wording::text::shell_line;
use serde_json::Value;
use std::path::Path;

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const JUSTFILES: [&str; 3] = ["justfile", "Justfile", ".justfile"];
const TASKFILES: [&str; 2] = ["Taskfile.yml", "Taskfile.yaml"];
/// A Python program is not read, so only such a name tells that it judges.
const CHECK_PROGRAMS: &str = "runtests run_tests run-tests lint typecheck type_check";

/// Returns whether the words start such tasks.
pub fn follow(reach: &mut Reach, folder: Folder, words: &[String]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    let names = operands("-C -j -f --directory -d --working-dir", arguments);
    let way = values_of("-C --directory -d --working-dir", arguments).first().copied().unwrap_or(".");
    let Some(path) = shell::within(folder.path, way) else { return false };
    let there = folder.project.at(&path);
    match (program.as_str(), &names[..]) {
        ("make", _) => Rules::read(there, &MAKEFILES, arguments).follow_all(reach, &names),
        ("just", _) => Rules::read(there, &JUSTFILES, &[]).follow_all(reach, &names),
        ("task", _) => names.iter().for_each(|name| follow_taskfile(reach, there, name)),
        ("deno", ["task", name, ..]) => follow_deno(reach, folder, name),
        ("composer", ["exec", ..]) => return false,
        ("composer", ["run" | "run-script", name, ..] | [name, ..]) => follow_composer(reach, there, name, arguments),
        _ => return follow_file(reach, folder, program),
    }
    reach.programs.push(program.clone());
    true
}

/// The text of the folder's Makefile, justfile and Taskfile.
pub fn written_tasks(folder: Folder) -> String {
    [&MAKEFILES[..], &JUSTFILES, &TASKFILES].map(|files| text_of_first(folder, files)).join("\n")
}

fn text_of_first(folder: Folder, files: &[&str]) -> String {
    files.iter().find(|file| folder.has(file)).map(|file| folder.text(file)).unwrap_or_default()
}

/// Templates such as `{{name}}` become variables of the shell's.
fn as_shell(line: &str) -> String {
    line.replace("{{ ", "{{").replace(" }}", "}}").replace("{{.", "${").replace("{{", "${").replace("}}", "}")
}

/// A Makefile or a justfile. In both, a task is a name and a colon, above indented lines.
struct Rules<'a> {
    folder: Folder<'a>,
    text: String,
    variables: Variables,
}

impl<'a> Rules<'a> {
    fn read(folder: Folder<'a>, files: &[&str], arguments: &[String]) -> Rules<'a> {
        let text = as_shell(&text_of_first(folder, files).replace("\r\n", "\n").replace("\\\n", " "));
        let mut variables = Variables::default();
        variables.set("MAKE", "make");
        let given = arguments.iter().map(String::as_str);
        for (name, value) in given.chain(text.lines()).filter_map(|line| line.split_once('=')) {
            let name = name.trim_end_matches([' ', '\t', ':', '?']).trim_start_matches("export ");
            if !variables.has(name) {
                variables.set(name, value.trim().trim_matches(['"', '\'']));
            }
        }
        Rules { folder, text, variables }
    }

    fn follow_all(&self, reach: &mut Reach, names: &[&str]) {
        names.iter().for_each(|name| self.follow(reach, name));
    }

    fn follow(&self, reach: &mut Reach, name: &str) {
        let mut lines = self.text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
        let mut rules = Vec::new();
        let mut next = lines.next();
        while let Some(head) = next {
            let mut body = Vec::new();
            next = lines.find(|line| {
                let is_inside = line.starts_with([' ', '\t']) || is_condition(line);
                body.extend(is_inside.then_some(*line));
                !is_inside
            });
            rules.extend(prerequisites_if_named(head, name).map(|prerequisites| (prerequisites, body)));
        }
        if rules.is_empty() {
            return;
        }
        reach.follow_task(self.folder, None, name, |reach| {
            for (prerequisites, body) in rules {
                prerequisites.split_whitespace().for_each(|name| self.follow(reach, name.trim_matches(['(', ')'])));
                for line in body {
                    let script = line.trim().trim_start_matches(['@', '-', '+']).replace("$$", "$");
                    reach.follow_script(self.folder, &script, &self.variables);
                }
            }
        });
    }
}

fn is_condition(line: &str) -> bool {
    line.split_whitespace().next().is_some_and(|word| is_among("ifeq ifneq ifdef ifndef else endif", word))
}

/// A pattern such as `test-%` names a task too.
fn prerequisites_if_named<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    let (targets, rest) = head.split('#').next()?.split_once(':').filter(|(_, rest)| !rest.contains('='))?;
    let names_it = |target: &str| match target.strip_suffix('%') {
        Some(start) => !start.is_empty() && name.starts_with(start),
        None => target.trim_start_matches('@') == name,
    };
    targets.split_whitespace().any(names_it).then_some(rest)
}

/// A text, or a list of them.
fn lines_of(value: &Value) -> Vec<&Value> {
    value.as_array().map_or(vec![value], |items| items.iter().collect())
}

fn follow_taskfile(reach: &mut Reach, folder: Folder, name: &str) {
    let file: Value = serde_saphyr::from_str(&text_of_first(folder, &TASKFILES)).unwrap_or_default();
    let Some(task) = file["tasks"].get(name) else { return };
    let path = shell::within(folder.path, task["dir"].as_str().unwrap_or(".")).unwrap_or(folder.path.to_owned());
    reach.follow_task(folder, None, name, |reach| {
        for earlier in lines_of(&task["deps"]).into_iter().filter_map(|one| one.as_str().or(one["task"].as_str())) {
            follow_taskfile(reach, folder, earlier);
        }
        for step in [task, &task["cmds"]].into_iter().flat_map(lines_of) {
            step["task"].as_str().into_iter().for_each(|other| follow_taskfile(reach, folder, other));
            let script = as_shell(step.as_str().or(step["cmd"].as_str()).unwrap_or_default());
            reach.follow_script(folder.project.at(&path), &script, &Variables::default());
        }
    });
}

fn follow_deno(reach: &mut Reach, folder: Folder, name: &str) {
    let settings = folder.json(if folder.has("deno.json") { "deno.json" } else { "deno.jsonc" });
    let Some(task) = settings["tasks"].get(name) else { return };
    reach.follow_task(folder, Some(Language::JavaScript), name, |reach| {
        let earlier = lines_of(&task["dependencies"]).into_iter().filter_map(Value::as_str);
        earlier.for_each(|other| follow_deno(reach, folder, other));
        let script = task.as_str().or(task["command"].as_str()).unwrap_or_default();
        reach.follow_script(folder, script, &Variables::default());
    });
}

fn follow_composer(reach: &mut Reach, folder: Folder, name: &str, arguments: &[String]) {
    let manifest = folder.json("composer.json");
    let Some(script) = manifest["scripts"].get(name) else { return };
    let passed_on = shell_line(arguments.iter().skip_while(|word| *word != "--").skip(1));
    reach.follow_task(folder, Some(Language::Php), name, |reach| {
        for line in lines_of(script).into_iter().filter_map(Value::as_str) {
            let is_own = line.starts_with('@') && !line.starts_with("@php ") && !line.starts_with("@composer ");
            let line = line.replacen('@', if is_own { "composer " } else { "" }, 1);
            reach.follow_script(folder, &format!("{line} {passed_on}"), &Variables::default());
        }
    });
}

fn follow_file(reach: &mut Reach, folder: Folder, word: &str) -> bool {
    let is_path = word.contains('/') || word.ends_with(".sh") || word.ends_with(".py");
    let Some(path) = shell::within(folder.path, word).filter(|_| is_path) else { return false };
    let text = folder.project.at(Path::new("")).text(&path.to_string_lossy());
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let is_shell =
        word.ends_with(".sh") || text.lines().next().is_some_and(|line| line.contains("sh") && line.starts_with("#!"));
    let is_check = is_among(CHECK_PROGRAMS, &name) && word.ends_with(".py");
    if text.is_empty() || !is_shell && !is_check {
        return false;
    }
    let language = word.ends_with(".py").then_some(Language::Python);
    let script = if is_shell { text.as_str() } else { "" };
    reach.follow_task(folder, language, &path.file_name().unwrap_or_default().to_string_lossy(), |reach| {
        reach.follow_script(folder, script, &Variables::default());
    });
    true
}
