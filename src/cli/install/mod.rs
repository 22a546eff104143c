//! `mcp-guide install`: adds this server to a host's own configuration file.

mod edit;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::options::{Cli, Install, path_of};
use super::output::{Exit, print};
use crate::os;

const MAX_FILE_BYTES: u64 = 256 << 20;
const POINTER: &str = "Before you start, call the `guide` MCP server's `set_project` with this repository's absolute path, then `get_content` with `guidelines`.\nBefore you create or edit files, call its `get_rules` with their paths.\n";

pub fn run(cli: &Cli, install: &Install) -> Exit {
    let root = PathBuf::from(crate::cli::terminal::root_of(&install.project)?);
    let host = install.host;
    let (file, is_personal) = match host.project_file(&root).filter(|_| !install.user) {
        Some(file) => (file, false),
        None if install.user => (host.user_file().ok_or("there is no home folder")?, true),
        None => return Err("that host has no file for one project; pass --user to write your own".into()),
    };
    // A project's file is shared, so it must not hold this machine's paths. A desktop host does
    // not see the shell's PATH.
    let own_path = std::env::current_exe().ok().filter(|_| is_personal);
    let command = own_path.map_or("mcp-guide".into(), |path| path.to_string_lossy().into_owned());
    let mut options: Vec<Vec<String>> =
        host.options().iter().map(|option| option.split(' ').map(String::from).collect()).collect();
    for (name, given) in [("--configdir", &cli.configdir), ("--docroot", &cli.docroot)] {
        options.extend(
            given
                .as_deref()
                .filter(|_| is_personal)
                .map(|path| path_of(name, path))
                .transpose()?
                .map(|path| vec![name.into(), path.to_string_lossy().into()]),
        );
    }
    // Both are worked out first, so that a refusal leaves both files alone.
    let mut changes = vec![Change::of(&file, |text| edit::register(text, host.shape(), &command, &options))?];
    if install.pointer {
        changes.push(Change::of(&root.join("AGENTS.md"), |text| Ok(with_pointer(text)))?);
    }
    changes.iter().try_for_each(|change| change.apply(install.dry_run).map(drop))?;
    if install.dry_run {
        Ok(std::process::ExitCode::SUCCESS)
    } else {
        print("Restart the host, or reload its MCP servers.\n")
    }
}

fn with_pointer(text: &str) -> String {
    match text.trim_end() {
        _ if POINTER.lines().all(|line| text.contains(line)) => text.into(),
        "" => POINTER.into(),
        _ => format!("{text}{}\n{POINTER}", if text.ends_with('\n') { "" } else { "\n" }),
    }
}

struct Change {
    file: PathBuf,
    before: String,
    after: String,
    is_crlf: bool,
}

impl Change {
    fn of(file: &Path, edit: impl FnOnce(&str) -> Result<String, String>) -> Result<Self, String> {
        let left = |reason: String| format!("{} is left as it is, because {reason}", file.display());
        let text = match os::read_text(file, MAX_FILE_BYTES) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            other => other.map_err(|error| left(error.to_string()))?,
        };
        let before = text.replace("\r\n", "\n");
        Ok(Self { file: file.into(), after: edit(&before).map_err(left)?, is_crlf: before != text, before })
    }

    fn apply(&self, dry_run: bool) -> Exit {
        let name = self.file.display();
        if self.after == self.before {
            return print(format_args!("{name} is already set up.\n"));
        }
        if dry_run {
            // Only the changed lines: the file may hold other servers' secrets.
            let [before, after] = [&self.before, &self.after].map(|text| Vec::from_iter(text.lines()));
            let start = before.iter().zip(&after).take_while(|(a, b)| a == b).count();
            let end = before[start..].iter().rev().zip(after[start..].iter().rev()).take_while(|(a, b)| a == b).count();
            return print(format_args!(
                "{name} would get, from line {}:\n{}\n",
                start + 1,
                after[start..after.len() - end].join("\n")
            ));
        }
        let text = if self.is_crlf { self.after.replace('\n', "\r\n") } else { self.after.clone() };
        os::replace_file(&self.file, text.as_bytes()).map_err(|error| format!("{name}: {error}"))?;
        print(format_args!("Wrote {name}.\n"))
    }
}
