//! One template file.

use super::front_matter::{self, FrontMatter, flag, items, normal_key, word};
use super::tools::ToolWishes;
use crate::home::config::Isolation;
use crate::model::{LimitOverrides, WorktreeFrom};
use crate::wording::text;
use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use std::path::{Path, PathBuf};

const THINKING_LEVELS: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

#[rustfmt::skip]
const KEYS: [&str; 31] = [
    "name", "description", "hint", "provider", "model", "thinking", "skills", "extensions", "contextfiles",
    "tools", "allowedtools", "disallowedtools", "readonly", "permission", "worktree", "isolation", "launcher",
    "limits", "wallclockseconds", "inactivityseconds", "costusd",
    "limits.wallclockseconds", "limits.inactivityseconds", "limits.costusd",
    "turns", "limits.turns", "maxturns", "ask", "worktreefrom", "setup", "check",
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Source {
    #[default]
    User,
    Project,
    BuiltIn,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    pub file: PathBuf,
    pub source: Source,
    pub name: String,
    pub description: String,
    pub hint: String,
    /// `provider/id`.
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub tools: ToolWishes,
    pub skills: Option<Vec<String>>,
    pub extensions: Option<Vec<String>>,
    pub context_files: Option<bool>,
    pub worktree: bool,
    pub worktree_from: Option<WorktreeFrom>,
    pub setup: Option<String>,
    pub check: Option<String>,
    pub ask: bool,
    pub isolation: Option<Isolation>,
    pub launcher: Option<Vec<String>>,
    pub limits: LimitOverrides,
    pub body: String,
    /// What was ignored, and why.
    pub notes: Vec<String>,
}

impl Template {
    /// `None` if the file is not a template.
    pub fn parse(file: &Path, text: &str) -> Result<Option<Template>> {
        let Some(head) = front_matter::split(text, &KEYS)? else { return Ok(None) };
        let text_of = |key| head.value(key).map(|value| word(&value));
        let list_of = |key| head.value(key).map(|value| items(&value));
        let stem = || file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut notes = Vec::new();

        let model = match (text_of("provider"), text_of("model").filter(|model| model != "inherit")) {
            (Some(provider), Some(model)) => Some(format!("{provider}/{model}")),
            (None, Some(model)) if model.contains('/') => Some(model),
            (None, None) => None,
            (Some(half), None) | (None, Some(half)) => {
                let half = text::one_line(&half, 80);
                notes.push(format!("\"{half}\" is not a provider with a model, so it inherits the parent's model."));
                None
            }
        };
        let thinking = head.value("thinking").filter(|level| level != "inherit").map(|level| match flag(&level) {
            Some(false) => "off".to_owned(),
            _ => word(&level).to_lowercase(),
        });
        thinking.as_deref().map_or(Ok(()), check_thinking)?;
        // Other tools spell our `worktree: true` as `isolation: worktree`.
        let (isolation, in_worktree) = match text_of("isolation").map(|word| word.to_lowercase()).as_deref() {
            None => (None, false),
            Some("worktree") => (None, true),
            Some("process") => (Some(Isolation::Process), false),
            Some("shared") => (Some(Isolation::Shared), false),
            Some(other) => bail!("isolation is \"{other}\"; use process or shared"),
        };
        let launcher = head.value("launcher").map(|value| match value {
            Value::Array(_) => Ok(items(&value)),
            _ => Some(word(&value))
                .filter(|line| !line.starts_with('['))
                .and_then(|line| shlex::split(&line))
                .context("launcher is not a command; write it as [\"program\", \"argument\"]"),
        });
        let read_only = switch(&head, "readonly")? == Some(true);
        Ok(Some(Template {
            file: file.to_owned(),
            source: Source::User,
            name: text::one_line(&text_of("name").unwrap_or_else(stem), 80),
            description: head.prose("description"),
            hint: head.prose("hint"),
            model,
            thinking,
            tools: ToolWishes::read(
                head.value("tools").or(head.value("allowedtools")),
                head.value("disallowedtools"),
                head.value("permission"),
                read_only,
            )?,
            skills: list_of("skills"),
            extensions: list_of("extensions"),
            context_files: switch(&head, "contextfiles")?,
            worktree: switch(&head, "worktree")?.unwrap_or(in_worktree),
            worktree_from: match text_of("worktreefrom").map(|word| word.to_lowercase()).as_deref() {
                None => None,
                Some("head") => Some(WorktreeFrom::Head),
                Some("working") => Some(WorktreeFrom::Working),
                Some(other) => bail!("worktreeFrom is \"{other}\"; use head or working"),
            },
            setup: head.command("setup")?,
            check: head.command("check")?,
            ask: switch(&head, "ask")? == Some(true),
            isolation,
            launcher: launcher.transpose()?,
            limits: LimitOverrides {
                wall_clock_seconds: limit(&head, "wallClockSeconds")?,
                inactivity_seconds: limit(&head, "inactivitySeconds")?,
                cost_usd: limit(&head, "costUsd")?,
                turns: limit(&head, "turns")?.or(limit(&head, "maxTurns")?).map(|turns| turns.ceil() as u32),
            },
            body: head.body.to_owned(),
            notes,
        }))
    }

    /// The folder against which its relative paths resolve.
    pub fn base(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new(""))
    }
}

pub fn check_thinking(level: &str) -> Result<()> {
    let levels = THINKING_LEVELS.join(", ");
    ensure!(THINKING_LEVELS.contains(&level), "There is no thinking level \"{level}\". Use one of: {levels}");
    Ok(())
}

fn switch(head: &FrontMatter, key: &str) -> Result<Option<bool>> {
    let read = |value: Value| flag(&value).with_context(|| format!("{key} is {value}; use true or false"));
    head.value(key).map(read).transpose()
}

/// A limit stands under `limits:`, or by itself.
fn limit(head: &FrontMatter, name: &str) -> Result<Option<f64>> {
    let key = normal_key(name);
    let nested = match head.value("limits") {
        Some(Value::Object(limits)) => {
            limits.into_iter().find(|(inner, _)| normal_key(inner) == key).map(|pair| pair.1)
        }
        Some(_) => bail!("limits is not a map; put each limit on an indented line of its own"),
        None => None,
    };
    let Some(value) = nested.or(head.value(&format!("limits.{key}"))).or(head.value(&key)) else { return Ok(None) };
    let number = word(&value).parse().unwrap_or(f64::NAN);
    ensure!(number.is_finite() && number >= 0.0, "{name} is {value}; use a number, or 0 for no limit");
    Ok(Some(number))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn parse(head: &str) -> Template {
        Template::parse(Path::new("t.md"), &format!("---\n{head}\n---\nBody")).unwrap().unwrap()
    }

    fn tools(head: &str) -> Vec<String> {
        let inherited = ["read", "bash", "edit", "write"].map(String::from);
        parse(head).tools.resolve(&inherited, false, false, &mut Vec::new()).0.unwrap()
    }

    #[test]
    fn every_way_to_restrict_is_honoured() {
        for (head, expected) in [
            ("disallowed_tools: Bash, Write", "read edit"),
            ("disallowedTools:\n- Bash(rm *)\n- Edit", "read write"),
            ("Read-Only: yes", "read"),
            ("readonly: true\ntools: read, grep, bash", "read grep"),
            ("tools:\n\twrite: false\n\tbash: no", "read edit"),
            ("tools: { read: true, grep: true, bash: false }", "grep read"),
            ("permission:\n  edit: deny\n  bash:\n    \"rm *\": deny", "read"),
            ("tools: Read Grep Bash(git add, git log)", "read grep"),
            ("tools: none", ""),
            ("allowed-tools: Read, Grep", "read grep"),
            ("permission: deny", ""),
            ("permission: ask", "read bash edit write"),
            ("permission:\n  \"*\": deny\n  grep: allow", "grep"),
            ("tools: { \"*\": false }", ""),
            ("tools: WebFetch", ""),
            ("tools: \"*\"\ndisallowedTools: [write]", "read bash edit"),
            ("description: <example> never closed\ntools: ls # only this", "ls"),
            ("  name: indented\n  tools: ls", "ls"),
        ] {
            assert_eq!(tools(head).join(" "), expected, "{head}");
        }
    }

    #[test]
    fn a_restriction_that_cannot_be_read_is_refused() {
        for head in [
            "permission:\n  edit: deny\n  bash:\n    *: deny",
            "disallowedTools:\n  bash: true",
            "disallowedTools: bash: true",
        ] {
            assert!(Template::parse(Path::new("t.md"), &format!("---\n{head}\n---\n")).is_err(), "{head}");
        }
    }

    #[test]
    fn a_misspelt_denial_is_noted() {
        let mut notes = Vec::new();
        parse("disallowedTools: bsh, write").tools.resolve(&[], false, false, &mut notes);
        assert_eq!(notes, ["Forbidding bsh does nothing: the agent has no such tool."]);
    }

    #[test]
    fn lists_that_yaml_rejects_are_still_lists() {
        for head in ["extensions: [@a/b, c.ts]", "extensions:\n  - @a/b # why\n  - c.ts", "extensions: '@a/b', 'c.ts'"]
        {
            assert_eq!(parse(head).extensions.unwrap(), ["@a/b", "c.ts"], "{head}");
        }
    }

    #[test]
    fn prose_runs_on_but_not_into_an_unknown_key() {
        let template =
            parse("description: \"Quoted\" start, C# #1.\nuser: hi\nmore\ncolor: red\n  shade: dark\nhint: 'It''s'");
        assert_eq!((&*template.description, &*template.hint), ("\"Quoted\" start, C# #1. user: hi more", "It's"));
    }

    #[test]
    fn limits_are_read_in_each_spelling_and_wrong_ones_are_refused() {
        let limits = parse("limits:\n  costUsd: 0.5\nwall_clock_seconds: 60\nlimits.inactivitySeconds: 0").limits;
        assert_eq!(
            (limits.cost_usd, limits.wall_clock_seconds, limits.inactivity_seconds),
            (Some(0.5), Some(60.0), Some(0.0))
        );
        for head in ["costUsd: lots", "thinking: lots", "readonly: maybe", "tools: a\ntools: b", "launcher: [\"a\", @b"]
        {
            assert!(Template::parse(Path::new("t.md"), &format!("---\n{head}\n---\n")).is_err(), "{head}");
        }
    }

    proptest! {
        #![proptest_config(text::seeded(400))]

        #[test]
        fn no_description_disturbs_its_neighbours(description in "[ -~é語]{0,60}(\n( [ -~]{0,20}|user: [ -~]{0,20}|)){0,3}") {
            let template = parse(&format!("name: n\ndescription: {description}\ntools: ls\nthinking: low"));
            prop_assert_eq!(template.tools, parse("tools: ls").tools);
            prop_assert_eq!((&*template.name, template.thinking.as_deref(), &*template.body), ("n", Some("low"), "Body"));
        }

        #[test]
        fn any_text_is_read_or_refused(head in "((tools|limits|launcher|name|x):|[-\\[\\]{}\"'#|>&*, \t\n語a1]){0,30}") {
            let outcome = Template::parse(Path::new("t.md"), &format!("---\n{head}\n---\nBody"));
            prop_assert!(!matches!(outcome, Ok(None)));
        }
    }
}
