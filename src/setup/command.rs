//! The command that a host is to run.

use std::path::{Path, PathBuf};

use super::change::FileOwner;
use crate::os;
use crate::project::installation::Installation;
use crate::text::paths::file_name;

pub(crate) const PROGRAM: &str = "mcp-guide";
/// No host is known to show a result's `_meta` to the model.
pub(crate) const SERVER_OPTIONS: [&str; 2] = ["--inline-instructions", "--fit-host"];

/// Only the tools that read guidance and verify. With the others an agent could turn the holding of writes off.
const READER: [&str; 2] = ["--tools", "reader"];

const PYTHON_LAUNCHERS: [&str; 7] = ["uvx", "uv", "pipx", "poetry", "pdm", "pipenv", "py"];
/// Options of launchers such as `uvx` and `npx`, whose value may be named like the program.
const TAKES_A_VALUE: [&str; 11] =
    ["--directory", "--project", "--from", "--with", "--package", "--spec", "--prefix", "--name", "-p", "-w", "-C"];

pub(crate) struct CommandLine {
    pub program: String,
    /// The person's own folders, each after its option.
    pub folders: Vec<[String; 2]>,
    pub is_reader: bool,
}

impl CommandLine {
    /// A project's file is shared, so it must not hold this machine's paths. A desktop host does not
    /// see the shell's PATH.
    pub(crate) fn new(installation: &Installation, owner: FileOwner<'_>) -> Result<Self, String> {
        let folders = if owner.is_user() { installation.named_folders.clone() } else { Vec::new() };
        if folders.iter().any(|[option, _]| option == "--docroot") {
            let config = installation.tenant.config.load().map_err(|error| error.to_string())?;
            if let Some(note) = installation.tenant.docroots.overruled_note(&config) {
                return Err(format!("nothing was installed: {note} Or change `docroot` there."));
            }
        }
        let own = lasting_path().filter(|_| owner.is_user());
        Ok(Self {
            program: own.map_or(PROGRAM.into(), |path| path.to_string_lossy().into()),
            folders,
            is_reader: false,
        })
    }

    /// The arguments that an earlier entry passed to mcp-guide, and each option that they lack.
    pub(crate) fn arguments(&self, earlier: &[String]) -> Result<Vec<String>, String> {
        let mut kept = match own_arguments(earlier) {
            Some(own) => own.to_vec(),
            None if earlier.is_empty() => Vec::new(),
            None => return Err("its server `guide` is another program; rename or remove that one".into()),
        };

        let options =
            SERVER_OPTIONS.iter().map(|option| vec![option.to_string()]).chain(self.folders.iter().map(Vec::from));
        for option in options {
            // A folder that is named now replaces the one of an earlier `install`.
            let earlier = kept.iter().position(|word| word.split('=').next() == Some(&option[0]));
            match earlier {
                Some(at) => {
                    let words = if kept[at].contains('=') { 1 } else { option.len() };
                    kept.splice(at..(at + words).min(kept.len()), option);
                }
                None => kept.extend(option),
            }
        }
        if self.is_reader && !kept.iter().any(|word| word.split('=').next() == Some(READER[0])) {
            kept.extend(READER.map(String::from));
        }
        Ok(kept)
    }
}

/// The arguments of a registered server that `install` did not write.
pub(crate) fn others_arguments(own: &[String], owner: FileOwner<'_>) -> Vec<String> {
    let mut kept = own.to_vec();

    // `install` puts the folders after its options.
    let ours = kept.iter().rposition(|word| SERVER_OPTIONS.contains(&word.as_str())).map_or(kept.len(), |at| at + 1);
    let is_folder = |pair: &[String]| pair.len() == 2 && matches!(pair[0].as_str(), "--configdir" | "--docroot");
    if (owner.is_user() && kept[ours..].chunks(2).all(is_folder)) || kept[ours..] == READER {
        kept.truncate(ours);
    }
    kept.retain(|word| !SERVER_OPTIONS.contains(&word.as_str()));
    kept
}

/// What follows this program's name in a command. What stands before it was for a launcher.
pub(crate) fn own_arguments(words: &[String]) -> Option<&[String]> {
    let is_program = |at: &usize| {
        file_name(&words[*at]).replace('_', "-").starts_with(PROGRAM)
            && (*at == 0 || !TAKES_A_VALUE.contains(&words[at - 1].as_str()))
    };
    let is_surely = |at: &usize| *at == 0 || !words[*at].contains(['/', '\\']);
    let found = || (0..words.len()).filter(is_program);
    let at = found().find(is_surely).or_else(|| found().next())?;
    let repeats = words[at + 1..].iter().take_while(|word| word.starts_with(PROGRAM)).count();
    Some(&words[at + 1 + repeats..])
}

/// Whether a registered command does more than start this program, or fetch the Python one: it sets
/// variables, enters a container or runs a script. To replace it would change the server's settings. [HOST-7]
pub(crate) fn is_persons_own(command: &[String]) -> bool {
    let Some(first) = command.first() else { return false };
    let name = file_name(first).to_lowercase().replace('_', "-");
    let name = name.trim_end_matches(".exe").trim_end_matches(".cmd");
    let fetches_python = PYTHON_LAUNCHERS.contains(&name) || name.starts_with("python");
    let sets_variables = command.iter().any(|word| word.starts_with("--env-file"));
    name != PROGRAM && (!fetches_python || sets_variables)
}

/// Whether a registered command names a config folder or docroot.
pub(crate) fn names_own_folders(command: &[String]) -> bool {
    let names = ["--configdir", "--docroot", "MG_CONFIGDIR", "MG_DOCROOT"];
    command.iter().any(|word| word.split('=').next().is_some_and(|name| names.contains(&name)))
}

pub(crate) fn on_path(program: &str) -> impl Iterator<Item = PathBuf> {
    let folders = Vec::from_iter(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd"] } else { &[""] };
    let files =
        folders.into_iter().flat_map(move |folder| endings.iter().map(move |it| folder.join(format!("{program}{it}"))));
    files.filter(|file| file.is_absolute() && file.is_file())
}

/// A package manager keeps the link on `PATH` through an upgrade, and deletes the file behind it.
fn lasting_path() -> Option<PathBuf> {
    let real = os::canonical(&std::env::current_exe().ok()?).ok()?;
    let called = std::env::args_os().next().filter(|name| Path::new(name).components().count() > 1);
    let mut names = on_path(PROGRAM).chain(called.and_then(|name| std::path::absolute(name).ok()));
    names.find(|name| os::canonical(name).is_ok_and(|it| it == real)).or(Some(real))
}
