//! Replaces one folder's path with another's, in variables and in the files that installers write.

use std::ops::Range;
use std::path::{Path, PathBuf};

const LIST_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

const LONGEST_PATH: usize = 1024;

/// Where a text names the first folder, or a link that leads into it.
struct Place {
    range: Range<usize>,
    /// Where such a link ends, relative to the folder.
    inner: PathBuf,
}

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

    fn places(&self, text: &[u8]) -> impl Iterator<Item = Place> {
        (0..text.len()).filter_map(move |at| self.place_at(text, at))
    }

    fn place_at(&self, text: &[u8], at: usize) -> Option<Place> {
        let (before, rest) = text.split_at(at);
        let is_written_out = rest.starts_with(bytes(self.from));
        // Two slashes start a comment or a host.
        let is_path = is_written_out || rest.starts_with(b"/") && !rest.starts_with(b"//");
        // A worktree may itself lie in the checkout.
        let is_in_second = rest.starts_with(bytes(self.to)) && self.to.starts_with(self.from);
        if !is_path || is_in_second || !starts_path(before) {
            return None;
        }
        let length = bytes(self.from).len();
        if is_written_out && self.ends_path(&rest[length..]) {
            return Some(Place { range: at..at + length, inner: PathBuf::new() });
        }
        self.link_at(rest).map(|(length, inner)| Place { range: at..at + length, inner })
    }

    /// The length of the shortest start of this text that links lead into the first folder, and where it ends.
    fn link_at(&self, text: &[u8]) -> Option<(usize, PathBuf)> {
        for end in 2..=text.len().min(LONGEST_PATH) {
            let next = text.get(end);
            if next.is_some_and(|next| *next != b'/' && !is_delimiter(next)) {
                continue;
            }
            let path = Path::new(str::from_utf8(&text[..end]).ok()?);
            let real = dunce::canonicalize(path);
            if let Some(inner) = real.as_ref().ok().and_then(|real| real.strip_prefix(self.from).ok()) {
                // The folder's own path has been judged already.
                let is_linked = path != self.from && !text[end..].starts_with(b"/..");
                return is_linked.then(|| (end, inner.to_owned()));
            }
            // A name may go on after a space, and a path after a folder that is there.
            let goes_on = next == Some(&b' ') || next == Some(&b'/') && real.is_ok();
            if !goes_on {
                return None;
            }
        }
        None
    }

    pub fn is_in(&self, text: &[u8]) -> bool {
        self.places(text).next().is_some()
    }

    /// `replacement` is given the text before each place.
    pub fn replace_with(&self, text: &[u8], replacement: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
        let mut result = Vec::new();
        let mut done = 0;
        for Place { range, inner } in self.places(text) {
            if range.start >= done {
                result.extend([&text[done..range.start], &replacement(&text[..range.start])].concat());
                inner.iter().for_each(|name| result.extend([b"/", name.as_encoded_bytes()].concat()));
                done = range.end;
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
