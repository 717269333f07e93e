//! Front matter as people write it, which is often not YAML. It is split at its top-level keys, and only
//! structured or quoted values go to the YAML library.

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};
use std::collections::BTreeMap;

/// Keys whose value is prose, which may run on over unindented lines.
const PROSE_KEYS: [&str; 2] = ["description", "hint"];
/// Words that start a line of an example dialogue, and only look like keys.
const PROSE_LABELS: [&str; 7] = ["context", "user", "assistant", "example", "examples", "commentary", "note"];

/// As written.
pub struct UnknownKey {
    pub name: String,
    pub value: String,
}

#[derive(Default)]
pub struct FrontMatter {
    /// By key, in lower case and without `_` and `-`. Values are still as written.
    fields: BTreeMap<String, String>,
    pub unknown: Vec<UnknownKey>,
    pub body: String,
}

pub fn normal_key(key: &str) -> String {
    key.trim().trim_matches(['"', '\'']).to_lowercase().replace(['_', '-'], "")
}

/// `None` if the text has no front matter.
pub fn split(text: &str, is_known: fn(&str) -> bool) -> Result<Option<FrontMatter>> {
    let text = text.trim_start();
    let mut lines = text.split_inclusive('\n');
    let is_fence = |line: &str| line.trim_end().len() >= 3 && line.trim_end().chars().all(|c| c == '-');
    let Some(opening) = lines.next().filter(|line| is_fence(line)) else { return Ok(None) };
    let head: Vec<_> = lines.take_while(|line| !is_fence(line)).collect();
    let rest = &text[opening.len() + head.iter().map(|line| line.len()).sum::<usize>()..];
    if rest.is_empty() {
        bail!("its front matter has no closing --- line; add one");
    }
    let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let is_content = |line: &&&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let margin = head.iter().find(is_content).map_or(0, |line| indent_of(line));

    let mut fields = BTreeMap::<String, String>::new();
    let mut unknown = Vec::<UnknownKey>::new();
    let (mut current, mut open_examples) = (None::<String>, 0);
    for line in head {
        let line = &line[indent_of(line).min(margin)..];
        let in_prose = current.as_ref().is_some_and(|key| PROSE_KEYS.contains(&key.as_str()));
        let in_example = in_prose && open_examples > 0;
        match key_of(line) {
            Some((key, value)) if is_known(&key) && !(in_example && fields.contains_key(&key)) => {
                if fields.insert(key.clone(), value.to_owned()).is_some() {
                    bail!("the key {key} appears twice; keep one");
                }
                (current, open_examples) = (Some(key), 0);
            }
            Some((key, value)) if !(in_example || in_prose && is_prose(&key, value)) => {
                let name = line.split(':').next().unwrap_or_default().trim().to_owned();
                unknown.push(UnknownKey { name, value: value.to_owned() });
                current = None;
            }
            _ if line.starts_with('#') && !in_example => continue,
            None if !in_example && let Some(key) = garbled_key(line).filter(|key| is_known(&normal_key(key))) => {
                bail!("the line for {key} has a stray or invisible character; type it again, as `{key}: …`")
            }
            _ => match &current {
                Some(key) => fields.entry(key.clone()).or_default().push_str(line),
                None => unknown.last_mut().into_iter().for_each(|key| key.value.push_str(line)),
            },
        }
        open_examples += line.matches("<example").count() as isize - line.matches("</example").count() as isize;
    }
    let body = rest.split_once('\n').map_or("", |(_, body)| body).trim().to_owned();
    Ok(Some(FrontMatter { fields, unknown, body }))
}

fn is_prose(key: &str, value: &str) -> bool {
    PROSE_LABELS.contains(&key) || value.starts_with("//")
}

fn key_of(line: &str) -> Option<(String, &str)> {
    let (key, value) = line.split_once(':')?;
    let word = key.trim_end().trim_matches(['"', '\'']);
    let is_key =
        word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    is_key.then(|| (normal_key(word), value))
}

/// The key of a line that would be one but for colour codes, invisible characters or another sign than the colon.
fn garbled_key(line: &str) -> Option<String> {
    let line = anstream::adapter::strip_str(line).to_string();
    let (key, _) = line.split_once([':', '：', '='])?;
    let is_invisible = |c: &char| matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}');
    let key: String = key.chars().filter(|c| !is_invisible(c)).collect();
    key.starts_with(char::is_alphabetic).then(|| key.trim_end().to_owned())
}

fn without_comment(line: &str) -> &str {
    let comment = line.match_indices('#').find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
    comment.map_or(line, |(at, _)| &line[..at]).trim()
}

fn yaml(raw: &str) -> Option<Value> {
    let indented = raw.replace('\t', "  ").replace('\n', "\n  ");
    let mut document: BTreeMap<String, Value> = serde_saphyr::from_str(&format!("value: {indented}")).ok()?;
    document.remove("value")
}

impl FrontMatter {
    /// From a file of another format. JSON is also YAML.
    pub fn of_values(keys: Map<String, Value>, body: &str, is_known: fn(&str) -> bool) -> Result<FrontMatter> {
        let mut head = FrontMatter { body: body.to_owned(), ..FrontMatter::default() };
        for (name, value) in keys {
            let (key, value) = (normal_key(&name), value.to_string());
            if !is_known(&key) {
                head.unknown.push(UnknownKey { name, value });
            } else if head.fields.insert(key, value).is_some() {
                bail!("the key {name} appears twice; keep one");
            }
        }
        Ok(head)
    }

    /// Prose, on one line.
    pub fn prose(&self, key: &str) -> String {
        let raw = self.fields.get(&normal_key(key)).map_or("", String::as_str);
        let quoted = raw.trim_start().starts_with(['"', '\'', '>', '|']).then(|| yaml(raw)).flatten();
        let text = quoted.as_ref().and_then(Value::as_str).unwrap_or(raw);
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// A shell command as written, since `[`, `#` and quotes are the shell's too. Empty if it is turned off.
    pub fn command(&self, key: &str) -> Result<Option<String>> {
        let Some(raw) = self.fields.get(&normal_key(key)).filter(|raw| !raw.trim().is_empty()) else { return Ok(None) };
        if matches!(&*without_comment(raw).to_lowercase(), "false" | "no" | "off" | "none") {
            return Ok(Some(String::new()));
        }
        let written = raw.trim_start();
        match yaml(raw) {
            Some(Value::String(text)) if written.starts_with(['"', '\'', '>', '|']) => Ok(Some(text.trim().to_owned())),
            // `[ -f x ]` is the shell's test.
            Some(Value::Array(items)) if items.len() > 1 || !written.starts_with("[ ") => {
                bail!("{key} is a list; write one command, joined with &&")
            }
            _ => Ok(Some(raw.trim().to_owned())),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.fields.contains_key(&normal_key(key))
    }

    /// Whether the value is `""`, which is not the same as none.
    pub fn is_empty_string(&self, key: &str) -> bool {
        self.fields.get(&normal_key(key)).is_some_and(|raw| matches!(without_comment(raw), "\"\"" | "''"))
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.value(key).map(|value| word(&value))
    }

    /// One of a set of words, spelt as keys are.
    pub fn choice(&self, key: &str) -> Option<String> {
        self.text(key).map(|text| normal_key(&text))
    }

    pub fn list(&self, key: &str) -> Vec<String> {
        self.value(key).map(|value| items(&value)).unwrap_or_default()
    }

    pub fn switch(&self, key: &str) -> Result<Option<bool>> {
        let read = |value: Value| flag(&value).with_context(|| format!("{key} is {value}; use true or false"));
        self.value(key).map(read).transpose()
    }

    /// A string, list or map; `None` if the key is absent or blank.
    pub fn value(&self, key: &str) -> Option<Value> {
        let raw = self.fields.get(&normal_key(key))?;
        let lines: Vec<_> = raw.split('\n').map(without_comment).collect();
        let structured = lines[0].is_empty() || lines[0].starts_with(['"', '\'', '[', '{', '>', '|']);
        let as_written = || Value::String(lines.join("\n").trim().to_owned());
        let value = structured.then(|| yaml(raw)).flatten().unwrap_or_else(as_written);
        Some(value).filter(|value| !value.is_null() && !matches!(value.as_str(), Some("" | "null" | "~")))
    }
}

pub fn word(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}

pub fn flag(value: &Value) -> Option<bool> {
    match word(value).to_lowercase().as_str() {
        "true" | "yes" | "on" | "allow" => Some(true),
        "false" | "no" | "off" | "deny" => Some(false),
        _ => None,
    }
}

/// The items of a list, or of text that is separated by commas or lines, or is a list that YAML rejects.
pub fn items(value: &Value) -> Vec<String> {
    let text = match value {
        Value::Array(items) => return items.iter().filter(|item| !item.is_null()).map(word).collect(),
        other => word(other),
    };
    let bare = |item: &str| item.trim().trim_start_matches("- ").trim().trim_matches(['"', '\'']).to_owned();
    let inner = text.strip_prefix('[').map_or(&*text, |rest| rest.trim_end_matches(']'));
    split_outside_brackets(inner, |c| matches!(c, ',' | '\n')).map(bare).filter(|item| !item.is_empty()).collect()
}

/// `Bash(git add, git log)` stays one piece.
pub fn split_outside_brackets(text: &str, separates: impl Fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split(move |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth <= 0 && separates(character)
    })
}
