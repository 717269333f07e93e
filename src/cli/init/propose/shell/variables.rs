//! Fills in a command's variables. One may have several values, as in a CI's matrix, or be unknown.

use super::unquoted;
use std::collections::BTreeMap;

const MOST_VARIANTS: usize = 12;
/// A variable may name another, and so in the end itself.
const DEEPEST: usize = 4;
/// A variable with such a name holds flags, or nothing.
const FOR_FLAGS: [&str; 7] = ["flag", "arg", "opt", "feature", "profile", "@", "*"];
/// The value of such a flag says what runs, so each of its values makes a command.
const CHOOSING_FLAGS: [&str; 3] = ["-e", "-s", "--session"];
/// Where a matrix has this flag among others, its tests include theirs.
const WIDEST_FLAG: &str = "--all-features";

#[derive(Clone, Default)]
pub struct Variables(BTreeMap<String, Vec<String>>);

/// The commands that one with variables stands for.
pub struct Filled {
    pub lines: Vec<String>,
    pub is_complete: bool,
}

struct Reference<'a> {
    before: &'a str,
    name: &'a str,
    after: &'a str,
}

/// The first `$name`, `${name}` or `$(name)`.
fn reference(text: &str) -> Option<Reference<'_>> {
    let (before, rest) = text.split_once('$')?;
    let (name, after) = match rest.chars().next()? {
        '{' => rest[1..].split_once('}')?,
        '(' => rest[1..].split_once(')')?,
        '@' | '*' => rest.split_at(1),
        _ => rest.split_at(rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len())),
    };
    (!name.is_empty()).then_some(Reference { before, name, after })
}

fn without_references(text: &str) -> String {
    reference(text).map_or(text.into(), |found| format!("{}{}", found.before, without_references(found.after)))
}

impl Variables {
    pub fn add(&mut self, name: &str, value: &str) {
        let values = self.0.entry(name.to_owned()).or_default();
        if !values.iter().any(|known| known == value) {
            values.push(value.to_owned());
        }
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.0.insert(name.to_owned(), vec![value.to_owned()]);
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// All that the text can become. `None` if a variable in it is unknown.
    pub fn values(&self, text: &str) -> Option<Vec<String>> {
        self.values_within(text, DEEPEST)
    }

    fn values_within(&self, text: &str, depth: usize) -> Option<Vec<String>> {
        let Some(Reference { before, name, after }) = reference(text) else { return Some(vec![text.to_owned()]) };
        let (name, default) = name.split_once(":-").map_or((name, None), |(name, default)| (name, Some(default)));
        let own = self.0.get(name).cloned().or(default.map(|default| vec![default.to_owned()]))?;
        let ends = self.values_within(after, depth)?;
        let mut all = Vec::new();
        for value in own.iter().take(MOST_VARIANTS) {
            for middle in self.values_within(value, depth.checked_sub(1)?)? {
                all.extend(ends.iter().map(|end| format!("{before}{middle}{end}")));
            }
        }
        all.truncate(MOST_VARIANTS);
        Some(all)
    }

    /// A flag that varies or is unknown is left out, since the command then does what it does by default.
    pub fn fill(&self, words: &[String]) -> Filled {
        let mut lines: Vec<Vec<String>> = vec![Vec::new()];
        let mut is_complete = true;
        for (at, word) in words.iter().enumerate() {
            let values = self.values(word).map(only_widest);
            let previous = words[..at].last().map_or("", String::as_str);
            let dropped = words_to_drop(word, previous, values.as_deref());
            if dropped > 0 {
                lines.iter_mut().for_each(|line| line.truncate((line.len() + 1).saturating_sub(dropped)));
                continue;
            }
            is_complete &= values.is_some() && !word.contains('`');
            let stump = without_references(word);
            let mut values = values.unwrap_or_else(|| vec![stump.clone()]);
            // A matrix that leaves out the `a` of `test-a` does not run that step.
            if values.len() > 1 && stump.ends_with(['-', ':', '_']) {
                values.retain(|value| *value != stump);
            }
            let with = |line: &Vec<String>, value: &String| [&line[..], std::slice::from_ref(value)].concat();
            let longer = lines.iter().flat_map(|line| values.iter().map(move |value| with(line, value)));
            lines = longer.take(MOST_VARIANTS).collect();
        }
        Filled { lines: lines.iter().map(|line| line.join(" ")).collect(), is_complete }
    }
}

fn only_widest(values: Vec<String>) -> Vec<String> {
    if values.iter().any(|value| value == WIDEST_FLAG) { vec![WIDEST_FLAG.into()] } else { values }
}

/// None, the word itself, or also the flag whose value it is.
fn words_to_drop(word: &str, previous: &str, values: Option<&[String]>) -> usize {
    let Some(Reference { name, .. }) = reference(word) else { return 0 };
    let is_empty = |value: &String| unquoted(value).trim().is_empty();
    if matches!(values, Some([only]) if !is_empty(only)) {
        return 0;
    }
    let is_flags = match values {
        Some(values) => values.iter().all(|value| value.is_empty() || unquoted(value).starts_with('-')),
        None => FOR_FLAGS.iter().any(|part| name.to_lowercase().contains(part)),
    };
    let is_value = previous.starts_with('-') && previous != "--" && !previous.contains('=') && !previous.contains('$');
    let is_listed = values.is_some() && CHOOSING_FLAGS.contains(&previous);
    if word.starts_with(['-', '+']) || word.contains('=') || is_flags && !previous.contains("features") {
        1
    } else if is_value && !is_listed && !name.contains(' ') {
        2
    } else {
        0
    }
}
