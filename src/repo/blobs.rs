//! Reads the files that git holds, all through one process.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use super::file_text::{FileText, MAX_TEXT_BYTES, SNIFFED_BYTES};
use super::git_dir::GitDir;

pub(crate) struct Blobs {
    git_dir: GitDir,
    /// Started at the first read.
    git: RefCell<Option<(Child, BufReader<ChildStdout>)>>,
}

impl Blobs {
    pub(crate) fn of(git_dir: &GitDir) -> Self {
        Self { git_dir: git_dir.clone(), git: RefCell::default() }
    }

    /// The error is what stands for a text that can't be had whole.
    pub(crate) fn bytes(&self, id: &str) -> Result<Vec<u8>, FileText> {
        self.ask(id).unwrap_or_else(|error| {
            self.stop();
            Err(FileText::Unread(format!("git can't give its version {id:.10}: {error}").into()))
        })
    }

    pub(crate) fn text(&self, id: &str) -> FileText {
        self.bytes(id).map_or_else(|other| other, |bytes| FileText::of_bytes(&bytes))
    }

    fn ask(&self, id: &str) -> io::Result<Result<Vec<u8>, FileText>> {
        let mut running = self.git.borrow_mut();
        if running.is_none() {
            let mut git = self.git_dir.command(&["cat-file", "--batch"]);
            let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
            *running = git.stdout.take().map(|output| (git, BufReader::new(output)));
        }
        let (git, output) = running.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        git.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(format!("{id}\n").as_bytes())?;
        let mut heading = String::new();
        output.read_line(&mut heading)?;
        let length = heading.split_whitespace().nth(2).and_then(|length| length.parse::<u64>().ok());
        let length = length.ok_or_else(|| io::Error::other("this clone lacks it; fetch without --filter"))?;
        let wanted = if length > MAX_TEXT_BYTES { SNIFFED_BYTES } else { length };
        let mut bytes = vec![0; wanted as usize];
        output.read_exact(&mut bytes)?;
        // A newline follows the content.
        io::copy(&mut output.take(length - wanted + 1), &mut io::sink())?;
        Ok(if wanted == length { Ok(bytes) } else { Err(FileText::of_start(&bytes, length)) })
    }

    fn stop(&self) {
        if let Some((mut git, output)) = self.git.take() {
            // With both pipes closed it ends by itself.
            drop(output);
            let _ = git.wait();
        }
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        self.stop();
    }
}
