//! Replaces one folder's path with another's, in variables and in the files that installers write.

use std::path::{Path, PathBuf};

const LIST_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

pub struct Mapping<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

fn is_delimiter(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || b"\0:;,='\"`()[]{}<>|&!".contains(byte)
}

/// Also after a flag such as `-I`, and in a URL such as `sqlite:///`.
fn starts_path(before: &[u8]) -> bool {
    match before.rsplit(is_delimiter).next().unwrap_or_default() {
        [] | [b'-', _] => true,
        _ => before.ends_with(b"://") || before.ends_with(b":///"),
    }
}

impl<'a> Mapping<'a> {
    pub fn new(from: &'a Path, to: &'a Path) -> Mapping<'a> {
        Mapping { from, to }
    }

    /// Whether the folder's name ends here, and the path stays in it.
    fn ends_path(&self, after: &[u8]) -> bool {
        match after {
            [b'/' | b'\\', b'.', b'.', rest @ ..] => {
                !rest.first().is_none_or(|next| is_delimiter(next) || b"/\\".contains(next))
            }
            [] | [b'/' | b'\\', ..] => true,
            // It may be a neighbour, such as "app copy".
            [b' ', ..] => {
                let end = after.iter().position(|byte| b"/\\:;'\"\n".contains(byte)).unwrap_or(after.len());
                !Path::new(&format!("{}{}", self.from.display(), String::from_utf8_lossy(&after[..end]))).exists()
            }
            [next, ..] => is_delimiter(next),
        }
    }

    fn places(&self, text: &[u8]) -> impl Iterator<Item = usize> {
        let (from, to) = (bytes(self.from), bytes(self.to));
        // A worktree may itself lie in the checkout.
        let is_nested = self.to.starts_with(self.from);
        (0..text.len()).filter(move |&at| {
            text[at..].starts_with(from)
                && !(is_nested && text[at..].starts_with(to))
                && starts_path(&text[..at])
                && self.ends_path(&text[at + from.len()..])
        })
    }

    pub fn is_in(&self, text: &[u8]) -> bool {
        self.places(text).next().is_some()
    }

    /// `replacement` is given the text before each place.
    pub fn replace_with(&self, text: &[u8], replacement: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
        let (mut result, mut done) = (Vec::new(), 0);
        for at in self.places(text) {
            if at >= done {
                result.extend([&text[done..at], &replacement(&text[..at])].concat());
                done = at + bytes(self.from).len();
            }
        }
        [&result, &text[done..]].concat()
    }

    pub fn replace(&self, text: &[u8]) -> Vec<u8> {
        self.replace_with(text, |_| bytes(self.to).to_vec())
    }

    /// The part of a path after the first folder, also if links lead there.
    pub fn inside(&self, path: &Path) -> Option<PathBuf> {
        if !path.is_absolute() || path.starts_with(self.to) && self.to.starts_with(self.from) {
            return None;
        }
        // From the top, so that a link out of the folder, such as a virtualenv's Python, still counts as in it.
        let mut steps: Vec<_> = path.ancestors().collect();
        steps.reverse();
        let inside = steps
            .into_iter()
            .map_while(|step| Some((step, dunce::canonicalize(step).ok()?)))
            .find_map(|(step, real)| Some(real.strip_prefix(self.from).ok()?.join(path.strip_prefix(step).ok()?)))?;
        Some(inside.components().collect()).filter(|inside: &PathBuf| !inside.starts_with(".."))
    }

    pub fn path(&self, path: &Path) -> Option<PathBuf> {
        Some(self.to.join(self.inside(path)?).components().collect())
    }

    /// With `only_present`, a path is replaced only if the second folder has what it names.
    pub fn variable(&self, value: &str, only_present: bool) -> String {
        let entry = |entry: &str| match self.path(Path::new(entry)).filter(|path| !only_present || path.exists()) {
            Some(path) => path.to_string_lossy().into_owned(),
            None => entry.to_owned(),
        };
        let value = match only_present {
            true => value.into(),
            false => String::from_utf8_lossy(&self.replace(value.as_bytes())).into_owned(),
        };
        value.split(LIST_SEPARATOR).map(entry).collect::<Vec<_>>().join(LIST_SEPARATOR)
    }
}
