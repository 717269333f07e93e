//! Splits a byte stream at line feeds, in bounded memory.

use std::io;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

/// How much of an over-long line is kept: enough to tell what it was.
const HEAD_BYTES: usize = 256;

#[derive(Debug, PartialEq)]
pub enum Line {
    Whole(Vec<u8>),
    /// The start of a line that was too long to keep.
    Head(Vec<u8>),
}

#[derive(Clone, Copy)]
pub struct Bounds {
    /// A longer line is skipped, and only its head is given.
    pub keep: usize,
    /// A longer line is an error.
    pub endless: usize,
}

pub struct Lines<R> {
    reader: BufReader<R>,
    bounds: Bounds,
    line: Vec<u8>,
    length: usize,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R, bounds: Bounds) -> Self {
        Lines { reader: BufReader::with_capacity(16 * 1024, reader), bounds, line: Vec::new(), length: 0 }
    }

    /// Cancel-safe. A last line without a line feed counts.
    pub async fn next(&mut self) -> io::Result<Option<Line>> {
        loop {
            let chunk = self.reader.fill_buf().await?;
            if chunk.is_empty() {
                return Ok((self.length > 0).then(|| self.take()));
            }
            let end = chunk.iter().position(|&byte| byte == b'\n');
            let piece = &chunk[..end.unwrap_or(chunk.len())];
            if self.length <= self.bounds.keep {
                self.line.extend_from_slice(piece);
            }
            self.length += piece.len();
            let used = piece.len() + usize::from(end.is_some());
            self.reader.consume(used);
            if self.length > self.bounds.keep {
                self.line.truncate(HEAD_BYTES.min(self.bounds.keep));
                self.line.shrink_to_fit();
            }
            if self.length > self.bounds.endless {
                return Err(io::Error::other(format!("a line passed the limit of {} MiB", self.bounds.endless >> 20)));
            }
            if end.is_some() {
                return Ok(Some(self.take()));
            }
        }
    }

    fn take(&mut self) -> Line {
        let line = std::mem::take(&mut self.line);
        if std::mem::take(&mut self.length) > self.bounds.keep { Line::Head(line) } else { Line::Whole(line) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use tokio::io::AsyncWriteExt;

    fn read_all(bytes: Vec<u8>, chunk: usize, bounds: Bounds) -> io::Result<Vec<Line>> {
        tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
            let (mut writer, reader) = tokio::io::duplex(chunk);
            tokio::spawn(async move { writer.write_all(&bytes).await });
            let (mut lines, mut all) = (Lines::new(reader, bounds), Vec::new());
            while let Some(line) = lines.next().await? {
                all.push(line);
            }
            Ok(all)
        })
    }

    proptest! {
        #![proptest_config(crate::wording::text::seeded(300))]

        #[test]
        fn lines_are_the_same_however_the_bytes_arrive(
            lines in prop::collection::vec("[a\r\u{2028}語]{0,20}", 0..8), chunk in 1..40usize, keep in 1..40usize,
        ) {
            let bytes = lines.iter().flat_map(|line| line.bytes().chain([b'\n'])).collect();
            let expected: Vec<_> = lines.iter().map(|line| match line.as_bytes() {
                line if line.len() > keep => Line::Head(line[..keep].to_vec()),
                line => Line::Whole(line.to_vec()),
            }).collect();
            prop_assert_eq!(read_all(bytes, chunk, Bounds { keep, endless: 100 }).unwrap(), expected);
        }
    }

    #[test]
    #[ignore = "runs for minutes"]
    fn fuzz_framing() {
        let run = (
            prop_oneof![Just(b'\n'), Just(b'\r'), any::<u8>()],
            prop_oneof![20 => 0..4usize, 4 => 0..400usize, 1 => 16_000..17_000usize],
        );
        let size = || prop_oneof![0..8usize, 0..600usize, 16_000..40_000usize];
        crate::wording::text::fuzz(
            (prop::collection::vec(run, 0..12), size(), size(), size()),
            |(runs, chunk, keep, more)| {
                let bytes: Vec<_> = runs.into_iter().flat_map(|(byte, count)| vec![byte; count]).collect();
                let bounds = Bounds { keep, endless: keep + more };
                let whole = |line: &[u8]| match line.strip_suffix(b"\n").unwrap_or(line) {
                    line if line.len() > bounds.endless => None,
                    line if line.len() > keep => Some(Line::Head(line[..keep.min(HEAD_BYTES)].to_vec())),
                    line => Some(Line::Whole(line.to_vec())),
                };
                let expected: Option<Vec<_>> = bytes.split_inclusive(|&byte| byte == b'\n').map(whole).collect();
                assert_eq!(read_all(bytes, chunk + 1, bounds).ok(), expected);
            },
        );
    }

    #[test]
    fn an_endless_line_is_an_error_and_an_unterminated_one_is_not() {
        let bounds = Bounds { keep: 4, endless: 50 };
        assert!(read_all(vec![b'x'; 51], 8, bounds).is_err());
        assert_eq!(read_all(b"abc".to_vec(), 8, bounds).unwrap(), [Line::Whole(b"abc".to_vec())]);
    }
}
