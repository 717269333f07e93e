//! The arguments that open the user's editor at a line, and make it return only when the file is closed.

use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::Path;

/// `editor` is a command line, as in `$EDITOR`.
pub fn command_line(editor: &str, file: &Path, line: u64) -> Result<Vec<OsString>> {
    let words = if Path::new(editor).is_file() {
        Some(vec![editor.to_owned()])
    } else if cfg!(windows) {
        // A backslash there is part of a path, and escapes nothing.
        shlex::split(&editor.replace('\\', "/"))
    } else {
        shlex::split(editor)
    };
    let words = words.filter(|words| !words.is_empty());
    let mut words =
        words.with_context(|| format!("\"{editor}\" is no command. Correct EDITOR, or Pi's externalEditor"))?;
    let program = Path::new(&words[0]).file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut file_and_line = file.as_os_str().to_owned();
    file_and_line.push(format!(":{line}"));
    let (has_window, place): (bool, Vec<OsString>) = match program.as_str() {
        "code" | "code-insiders" | "codium" | "cursor" | "windsurf" => (true, vec!["--goto".into(), file_and_line]),
        "subl" | "zed" => (true, vec![file_and_line]),
        "idea" | "pycharm" | "webstorm" | "goland" | "rustrover" | "clion" | "phpstorm" | "rubymine" | "mate" => {
            (true, vec!["--line".into(), line.to_string().into(), file.into()])
        }
        "hx" | "helix" => (false, vec![file_and_line]),
        "vi" | "vim" | "nvim" | "gvim" | "mvim" | "nano" | "pico" | "emacs" | "emacsclient" | "micro" | "kak"
        | "joe" | "mg" | "gedit" | "editor" => (false, vec![format!("+{line}").into(), file.into()]),
        // An unknown editor might take a line's number for the name of a file.
        _ => (false, vec![file.into()]),
    };
    if has_window && !words.iter().any(|word| word == "--wait" || word == "-w") {
        words.push("--wait".into());
    }
    Ok(words.into_iter().map(Into::into).chain(place).collect())
}

#[test]
fn each_editor_gets_the_line_in_its_own_form() {
    let words = |editor| command_line(editor, Path::new("/w/a b.js"), 7).unwrap().join("|".as_ref());
    assert_eq!(words("/usr/bin/nvim -n"), "/usr/bin/nvim|-n|+7|/w/a b.js");
    assert_eq!(words("code"), "code|--wait|--goto|/w/a b.js:7");
    assert_eq!(words("'/my apps/subl' -w"), "/my apps/subl|-w|/w/a b.js:7");
    assert_eq!(words("notepad"), "notepad|/w/a b.js");
    assert!(command_line("'vim", Path::new("a"), 1).is_err() && command_line(" ", Path::new("a"), 1).is_err());
}
