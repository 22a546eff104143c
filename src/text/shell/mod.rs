//! Which files a plain shell command reads and writes. A word with a variable or a wildcard names no
//! file. What this misses is found on disk after the command.

pub(crate) mod lexer;
pub(crate) mod programs;
mod simple;

pub use lexer::ShellDialect;
use lexer::{Lexer, ShellWord, Token};
use programs::SHELLS;
use simple::SimpleCommand;

use super::patch::patched_files;
use super::paths::{file_name, is_absolute, join};

const READERS: [&str; 11] = ["cat", "head", "tail", "less", "more", "bat", "nl", "sed", "awk", "get-content", "type"];
/// These write no file, whatever their arguments.
const HARMLESS: [&str; 24] = [
    "cat",
    "head",
    "tail",
    "nl",
    "ls",
    "pwd",
    "echo",
    "printf",
    "grep",
    "rg",
    "wc",
    "which",
    "stat",
    "file",
    "diff",
    "cut",
    "tr",
    "true",
    "test",
    "cd",
    "type",
    "get-content",
    "get-childitem",
    "select-string",
];
/// These either write no file, or write only what git holds already, which is not the agent's change.
const GITS_OWN: [&str; 22] = [
    "status",
    "diff",
    "log",
    "show",
    "blame",
    "grep",
    "branch",
    "ls-files",
    "rev-parse",
    "fetch",
    "add",
    "checkout",
    "switch",
    "restore",
    "pull",
    "merge",
    "stash",
    "rebase",
    "reset",
    "cherry-pick",
    "worktree",
    "submodule",
];
/// What these print was typed by whoever wrote the command.
const TYPISTS: [&str; 8] = ["echo", "printf", "cat", "tee", "sed", "awk", "head", "tail"];
const MAX_NESTED_SHELLS: usize = 2;
/// Of a folder that `cd` leads to.
const MAX_FOLDER_BYTES: usize = 4096;
pub const MAX_FILES: usize = 1024;

/// Paths are as written, after any `cd`.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Touched {
    /// These may be other words too, such as a number of lines. Only those that exist count.
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    /// Those of `writes` that get a program's output, and not a text that the command holds.
    pub outputs: Vec<String>,
    /// Those of `writes` that get a here-document or a plain `echo`: each with its text, and whether that is added at the end.
    pub documents: Vec<(String, String, bool)>,
    pub removes: Vec<String>,
    /// The target of a copy or a move, which may be a folder, and the name that the file has in it if so.
    pub copies: Vec<(String, String)>,
    /// Each file that `git apply` is given, and the folder that the paths in it start from.
    pub diffs: Vec<(String, String)>,
    /// Some program in it is not known to leave all files alone.
    pub may_write: bool,
    /// Some program in it goes on after the command returns.
    pub has_background: bool,
}

pub fn touched(command: &str, dialect: ShellDialect) -> Touched {
    let mut touched = Touched::default();
    touched.read_script(command, dialect, Some(String::new()), 0);
    touched.writes.retain(|path| path != "/dev/null");
    touched.copies.truncate(MAX_FILES);
    touched.diffs.truncate(MAX_FILES);
    touched
}

/// `None` if it is relative to a folder that is not known.
fn located(folder: &Option<String>, path: &str) -> Option<String> {
    if is_absolute(path) { Some(path.into()) } else { Some(join(folder.as_ref()?, path)) }
}

fn keep(list: &mut Vec<String>, folder: &Option<String>, paths: &[&str]) {
    list.extend(paths.iter().filter_map(|path| located(folder, path)).take(MAX_FILES - list.len()));
}

fn is_option(word: &Option<&str>) -> bool {
    word.is_some_and(|word| word.starts_with('-'))
}

fn operands<'a>(words: &[Option<&'a str>]) -> Vec<&'a str> {
    words.iter().filter(|word| !is_option(word)).flatten().copied().collect()
}

impl Touched {
    fn read_script(&mut self, script: &str, dialect: ShellDialect, mut folder: Option<String>, nesting: usize) {
        let (mut lexer, mut outer, mut has_patched) = (Lexer::new(script, dialect), Vec::new(), false);
        // What the pipe brings: whether it was typed, and the here-document that it is.
        let (mut is_typed, mut piped, mut documents) = (true, None, Vec::new());
        while let Some(SimpleCommand { words, outputs, inputs, document, end }) = lexer.command() {
            let plain = |word: &ShellWord| {
                word.plain()
                    .map(|it| if dialect == ShellDialect::PowerShell { it.replace('\\', "/") } else { it.into() })
            };
            let (words, first_write) = (Vec::from_iter(words.iter().map(plain)), self.writes.len());
            let texts = Vec::from_iter(words.iter().map(|word| word.as_deref().unwrap_or("$")));
            for path in outputs.iter().map(|(path, _)| plain(path)) {
                self.may_write |= path.as_deref() != Some("/dev/null");
                keep(&mut self.writes, &folder, path.as_deref().as_slice());
            }
            keep(&mut self.reads, &folder, &Vec::from_iter(inputs.iter().filter_map(ShellWord::plain)));
            let redirected = self.writes.len();
            if !has_patched && texts.first() == Some(&"apply_patch") {
                has_patched = true;
                keep(&mut self.writes, &folder, &patched_files(script));
            }
            self.read_command(&words, &mut folder, nesting);

            is_typed &=
                texts.first().is_none_or(|program| TYPISTS.contains(program)) || dialect == ShellDialect::PowerShell;
            let printed = if texts.first() == Some(&"tee") { self.writes.len() } else { redirected };
            if !is_typed {
                self.outputs.extend_from_slice(&self.writes[first_write..printed]);
            }
            let copies_input = texts == ["cat"] || texts.first() == Some(&"tee");
            piped = document.or(piped).filter(|_| copies_input && inputs.is_empty());
            if let Some(text) = printed_text(&words).filter(|_| dialect == ShellDialect::Posix) {
                piped = Some(lexer.documents.len());
                lexer.documents.push(Some(text));
            }
            if let (Some(position), [path]) = (
                piped,
                &self.writes[first_write..printed].iter().filter(|it| *it != "/dev/null").collect::<Vec<_>>()[..],
            ) {
                let is_added = texts.contains(&"-a")
                    || texts.contains(&"--append")
                    || outputs.iter().any(|(_, is_added)| *is_added);
                documents.push(((*path).clone(), position, is_added));
            }
            self.has_background |= end == Token::Background;
            if end != Token::Pipe {
                (is_typed, piped) = (true, None);
            }
            match end {
                Token::Open => outer.push(folder.clone().filter(|_| outer.len() < MAX_FILES)),
                Token::Close => folder = outer.pop().unwrap_or(folder),
                _ => {}
            }
        }
        for (path, position, is_added) in documents {
            self.documents.extend(lexer.documents[position].take().map(|text| (path, text, is_added)));
        }
        self.may_write |= !lexer.substitutions.is_empty();
    }

    fn read_command(&mut self, words: &[Option<String>], folder: &mut Option<String>, nesting: usize) {
        let is_lead_in =
            |word: &str| word.contains('=') || ["sudo", "env", "then", "do", "else", "time"].contains(&word);
        let mut words = words.iter().skip_while(|word| word.as_deref().is_some_and(is_lead_in));
        let Some(program) = words.next() else { return };
        let program = &*program.as_deref().map(file_name).unwrap_or_default().to_lowercase();
        let all = Vec::from_iter(words.map(Option::as_deref));
        let (options, operands) = (Vec::from_iter(all.iter().copied().filter(is_option).flatten()), operands(&all));
        let has_flag = |letter: char| options.iter().any(|option| !option.starts_with("--") && option.contains(letter));
        let is_in_place = has_flag('i') || options.iter().any(|option| option.starts_with("--in-place"));
        let mut is_harmless = HARMLESS.contains(&program);
        match program {
            "cd" | "pushd" | "set-location" => {
                *folder = operands.first().and_then(|to| located(folder, to)).filter(|to| to.len() <= MAX_FOLDER_BYTES);
            }
            "popd" => *folder = None,
            "tee" => keep(&mut self.writes, folder, &operands),
            "rm" | "unlink" => keep(&mut self.removes, folder, &operands),
            "cp" | "mv" => self.copy(&all, folder, program == "mv"),
            "git" => is_harmless = self.read_git(&all, folder.clone()),
            "sed" if is_in_place => keep(&mut self.writes, folder, &edited_files(&all)),
            // `-Mstrict` and `-Ilib` have their values attached, and those may hold an `i`.
            "perl"
                if options
                    .iter()
                    .any(|it| it.trim_start_matches(['-', 'p', 'n', 'l', 'w', '0', '7']).starts_with('i')) =>
            {
                keep(&mut self.writes, folder, &edited_files(&all));
            }
            "set-content" | "add-content" | "out-file" | "new-item" | "clear-content" => {
                keep(&mut self.writes, folder, cmdlet_path(&all, 0).as_slice());
            }
            "remove-item" => keep(&mut self.removes, folder, cmdlet_path(&all, 0).as_slice()),
            "copy-item" | "move-item" => {
                self.copy(&[cmdlet_path(&all, 0), cmdlet_path(&all, 1)], folder, program == "move-item");
            }
            _ if READERS.contains(&program) => {
                // `sed -n 1,20p` only prints; any other script may have a `w` command.
                let prints = |script: &&str| script.chars().all(|c| c.is_ascii_digit() || ",;p$".contains(c));
                is_harmless |= program == "sed" && operands.first().is_some_and(prints);
                keep(&mut self.reads, folder, &operands);
            }
            _ if SHELLS.contains(&program)
                && nesting < MAX_NESTED_SHELLS
                && options.iter().any(|option| option.ends_with('c'))
                && !all.contains(&None) =>
            {
                is_harmless = true;
                for script in operands.iter().take(1) {
                    self.read_script(script, ShellDialect::Posix, folder.clone(), nesting + 1);
                }
            }
            _ => {}
        }
        self.may_write |= !is_harmless;
    }

    /// The last operand is the target, unless `-t` names it.
    fn copy(&mut self, words: &[Option<&str>], folder: &Option<String>, is_move: bool) {
        let mut paths = Vec::from_iter(words.iter().copied().filter(|word| !is_option(word)));
        if words.contains(&Some("-t")) && !paths.is_empty() {
            paths.rotate_left(1);
        }
        let Some((target, sources)) = paths.split_last() else { return };
        let sources = operands(sources);
        if is_move {
            keep(&mut self.removes, folder, &sources);
        }
        if let Some(target) = target.and_then(|target| located(folder, target)) {
            let name = |source: &&str| file_name(source.trim_end_matches('/')).to_owned();
            self.copies.extend(sources.iter().take(MAX_FILES).map(|source| (target.clone(), name(source))));
        }
    }

    /// Tells whether the command leaves only what git holds already.
    fn read_git(&mut self, mut words: &[Option<&str>], mut folder: Option<String>) -> bool {
        loop {
            words = match words {
                [Some("-C"), to, rest @ ..] => {
                    folder = to.and_then(|to| located(&folder, to)).filter(|to| to.len() <= MAX_FOLDER_BYTES);
                    rest
                }
                [Some("-c"), _, rest @ ..] => rest,
                [option, rest @ ..] if is_option(option) => rest,
                _ => break,
            };
        }
        let [Some(subcommand), words @ ..] = words else { return false };
        let has_any = |options: &[&str]| words.iter().flatten().any(|word| options.contains(word));
        match *subcommand {
            "mv" if !has_any(&["-n", "--dry-run"]) => self.copy(words, &folder, true),
            "rm" if !has_any(&["-n", "--dry-run", "--cached"]) => keep(&mut self.removes, &folder, &operands(words)),
            "apply" if !has_any(&["--check", "--stat", "--numstat", "--summary", "--cached"]) => {
                let with_folder = |file: &&str| located(&folder, file).zip(folder.clone());
                self.diffs.extend(operands(words).iter().filter_map(with_folder));
            }
            _ => {}
        }
        GITS_OWN.contains(subcommand)
    }
}

/// What `echo` or `printf` prints, where every shell prints the same.
fn printed_text(words: &[Option<String>]) -> Option<String> {
    let words = words.iter().map(Option::as_deref).collect::<Option<Vec<_>>>()?;
    let text = match words[..] {
        ["echo", first, ..] if !first.starts_with('-') => words[1..].join(" ") + "\n",
        ["printf", format] if !format.contains('%') && !format.starts_with('-') => format.replace("\\n", "\n"),
        _ => return None,
    };
    (!text.contains('\\')).then_some(text)
}

/// For `sed` and `perl`, whose script is the word after each `-e`, or else the first operand.
fn edited_files<'a>(words: &[Option<&'a str>]) -> Vec<&'a str> {
    let is_script_option = |word: &Option<&str>| {
        word.is_some_and(|word| {
            ["-f", "--expression"].contains(&word)
                || (word.starts_with('-') && !word.starts_with("--") && word.ends_with('e'))
        })
    };
    let operands = (0..words.len()).filter(|at| !is_option(&words[*at]));
    let operands = operands.filter(|at| *at == 0 || !is_script_option(&words[at - 1]));
    // BSD's `-i ''` has no word of its own here, and a script with a variable is skipped all the same.
    let operands = operands.skip_while(|at| words[*at].is_none() && words.get(at + 2).is_some());
    operands.skip(usize::from(!words.iter().any(is_script_option))).filter_map(|at| words[at]).collect()
}

/// A PowerShell cmdlet's path (`position` 0) or destination (1), by its name or by its position.
fn cmdlet_path<'a>(words: &[Option<&'a str>], position: usize) -> Option<&'a str> {
    const NAMES: [&[&str]; 2] = [&["-path", "-literalpath", "-filepath"], &["-destination"]];
    const SWITCHES: [&str; 6] = ["-force", "-recurse", "-append", "-nonewline", "-passthru", "-noclobber"];
    let is_among = |word: Option<&str>, names: &[&str]| word.is_some_and(|word| names.contains(&&*word.to_lowercase()));
    let named = |position: usize| words.iter().position(|word| is_among(*word, NAMES[position]));
    if let Some(at) = named(position) {
        return *words.get(at + 1)?;
    }
    let is_value = |at: usize| at > 0 && is_option(&words[at - 1]) && !is_among(words[at - 1], &SWITCHES);
    let mut unnamed = (0..words.len()).filter(|at| !is_option(&words[*at]) && !is_value(*at));
    words[unnamed.nth(if named(0).is_some() { 0 } else { position })?]
}

#[cfg(test)]
mod tests;
