//! What is piped in: a task, material for one, or a batch's items.

use crate::cli::output;
use anyhow::{Context, Result, ensure};
use std::io::{BufRead, IsTerminal, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

const MAX_BYTES: usize = 1 << 20;
const BYTE_ORDER_MARK: char = '\u{feff}';
/// How much is read before it is needed where a progress bar wants the total.
const READ_AHEAD_BYTES: usize = 4 << 20;
/// About what an item takes in memory besides its text.
const ITEM_BYTES: usize = 64;
const SILENCE: Duration = Duration::from_secs(3);

/// The whole message: the task from the command line, from stdin, or the first with the second attached.
pub fn message(task: Option<&str>) -> Result<String> {
    let is_terminal = std::io::stdin().is_terminal();
    match task {
        Some(task) if is_terminal => Ok(task.to_owned()),
        Some(task) => {
            Ok(match read_all("Waiting for the end of stdin, to attach it. `< /dev/null` attaches nothing.")? {
                piped if piped.trim().is_empty() => task.to_owned(),
                piped => attach(task, &piped),
            })
        }
        None => read_all("Reading the task from stdin. In a terminal, Ctrl-D ends it."),
    }
}

/// Says so, since in `while read …; done < list` the first command takes the rest of the list.
fn attach(task: &str, piped: &str) -> String {
    let (lines, bytes) = (piped.lines().count(), piped.len());
    let size = format!("{lines} line{}, {bytes} bytes", if lines == 1 { "" } else { "s" });
    output::tell(&format!("Attached stdin to the task ({size}). To attach nothing, as in a loop, add `< /dev/null`."));
    format!("{task}\n\n<stdin>\n{}\n</stdin>", piped.trim_end_matches('\n'))
}

/// Says `hint` if that takes long: some programs leave stdin open, and never write to it.
fn read_all(hint: &'static str) -> Result<String> {
    let (_reading, done) = std::sync::mpsc::channel::<()>();
    let patience = if std::io::stdin().is_terminal() { Duration::ZERO } else { SILENCE };
    std::thread::spawn(move || {
        if done.recv_timeout(patience) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
            output::complain(hint);
        }
    });
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).context("Cannot read stdin")?;
    ensure!(
        bytes.len() <= MAX_BYTES,
        "Stdin is over the limit of 1 MiB. Put the material in a file and name the file."
    );
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n"))
}

/// The items on stdin, read as they are needed.
pub struct Items {
    read: mpsc::UnboundedReceiver<(Result<String>, OwnedSemaphorePermit)>,
    count: Arc<AtomicUsize>,
    has_ended: Arc<AtomicBool>,
}

impl Items {
    pub fn from_stdin(separator: u8, reads_ahead: bool) -> Items {
        let budget = if reads_ahead { READ_AHEAD_BYTES } else { ITEM_BYTES };
        let (room, runtime) = (Arc::new(Semaphore::new(budget)), tokio::runtime::Handle::current());
        let (sender, read) = mpsc::unbounded_channel();
        let items = Items { read, count: Arc::default(), has_ended: Arc::default() };
        let (count, has_ended) = (items.count.clone(), items.has_ended.clone());
        // Not one of the runtime's threads, since those are waited for at exit.
        std::thread::spawn(move || {
            for item in split(std::io::stdin().lock(), separator) {
                let size = (ITEM_BYTES + item.as_ref().map_or(0, String::len)).min(budget);
                let Ok(permit) = runtime.block_on(room.clone().acquire_many_owned(size as u32)) else { return };
                count.fetch_add(1, Relaxed);
                if item.is_err() | sender.send((item, permit)).is_err() {
                    return;
                }
            }
            has_ended.store(true, Relaxed);
        });
        items
    }

    pub async fn next(&mut self) -> Option<Result<String>> {
        self.read.recv().await.map(|(item, _)| item)
    }

    /// How many have been read, and whether that is all.
    pub fn count(&self) -> (usize, bool) {
        let has_ended = self.has_ended.load(Relaxed);
        (self.count.load(Relaxed), has_ended)
    }
}

fn split(mut input: impl BufRead, separator: u8) -> impl Iterator<Item = Result<String>> {
    let read = move |number: usize| {
        let mut bytes = Vec::new();
        match input.by_ref().take(MAX_BYTES as u64 + 1).read_until(separator, &mut bytes) {
            Ok(0) => None,
            Ok(_) => Some(clean(bytes, separator).with_context(|| format!("Cannot use item {number} of stdin"))),
            Err(error) => Some(Err(error).context("Cannot read stdin")),
        }
    };
    (1..).map_while(read).filter(|item| !item.as_ref().is_ok_and(|item| item.trim().is_empty()))
}

fn clean(mut bytes: Vec<u8>, separator: u8) -> Result<String> {
    ensure!(bytes.len() <= MAX_BYTES, "it is over the limit of 1 MiB. Put the material in a file and name the file.");
    bytes.pop_if(|last| *last == separator);
    bytes.pop_if(|last| *last == b'\r' && separator == b'\n');
    // An item is often a file's name, which a replaced byte would change.
    let text = String::from_utf8(bytes).ok().context("it is not UTF-8 text. Save the list as UTF-8.")?;
    ensure!(!text.contains('\0'), "it holds a NUL. Add -0 if NUL separates the items.");
    Ok(text.trim_start_matches(BYTE_ORDER_MARK).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn items(input: &[u8], separator: u8) -> Vec<String> {
        split(input, separator).map(|item| item.unwrap_or_else(|error| format!("{error:#}"))).collect()
    }

    #[test]
    fn a_list_reads_the_same_however_it_was_saved() {
        for list in ["a\n b \n", "a\n b ", "\u{feff}a\r\n\r\n b \r\n", "\u{feff}\n\na\n \t\n b \r"] {
            assert_eq!(items(list.as_bytes(), b'\n'), ["a", " b "], "{list:?}");
        }
        assert_eq!(items(b"a\nb\r\0\0c\0\n", 0), ["a\nb\r", "c"]);
    }

    #[test]
    fn a_bad_item_is_named_by_its_line() {
        assert!(items(b"a\n\n\xff\n", b'\n')[1].starts_with("Cannot use item 3 of stdin: it is not UTF-8"));
        assert!(items(b"a\0b\0", b'\n')[0].contains("Add -0"));
        let endless = split(std::io::BufReader::new(std::io::repeat(b'x')), b'\n').next();
        assert!(format!("{:#}", endless.unwrap().unwrap_err()).contains("1 MiB"));
    }
}
