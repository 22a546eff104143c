//! The programs that a script runs: in lists, pipes, `$(…)` and `sh -c`, and behind `sudo` and its like.

use super::lexer::{Lexer, ShellDialect, ShellWord, Token};
use crate::text::paths::file_name;

pub(super) const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "ksh"];
const KEYWORDS: [&str; 9] = ["if", "then", "elif", "else", "while", "until", "do", "!", "{"];
/// Of scripts within scripts, and of launchers behind launchers.
const MAX_NESTING: usize = 8;

/// A program that starts another: its words, its options that take a value, and how many operands are its own.
type Launcher = (&'static str, &'static str, usize);

const LAUNCHERS: [Launcher; 23] = [
    ("sudo", "-u -g -h -p -C -D -R -T -U --user --group", 0),
    ("doas", "-u -C", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("cross-env", "", 0),
    ("timeout", "-s -k --signal --kill-after", 1),
    ("xargs", "-I -n -P -L -d -E -s -a", 0),
    ("nice", "-n", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("stdbuf", "-i -o -e", 0),
    ("time", "-f -o", 0),
    ("exec", "-a", 0),
    ("command", "", 0),
    ("watch", "-n", 0),
    ("corepack", "", 0),
    ("npx", "-p --package", 0),
    ("bunx", "-p --package", 0),
    ("pnpx", "--package", 0),
    ("npm exec", "-p --package -w", 0),
    ("pnpm exec", "", 0),
    ("pnpm dlx", "--package", 0),
    ("yarn exec", "", 0),
    ("yarn dlx", "-p --package", 0),
];
/// Teams ban a bare program in favour of these, as in "use `uv run pytest`, never `pytest`".
const PROJECT_LAUNCHERS: [Launcher; 9] = [
    ("uv run", "--with --python -p --package --project --directory --group --extra", 0),
    ("uvx", "--from --with --python", 0),
    ("poetry run", "", 0),
    ("pipenv run", "", 0),
    ("pdm run", "", 0),
    ("hatch run", "", 0),
    ("bundle exec", "", 0),
    ("python -m", "", 0),
    ("python3 -m", "", 0),
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    /// Its base name.
    pub(crate) program: String,
    /// As it was typed, with any folder.
    pub(crate) path: String,
    pub(crate) arguments: Vec<ShellWord>,
    pub(crate) is_in_background: bool,
    /// The project's own launcher starts it, such as `uv run`.
    pub(crate) is_managed: bool,
}

/// Without a folder, the ending that Windows gives programs, or the version that `npx` takes.
pub(crate) fn base_name(program: &str) -> &str {
    let program = file_name(program);
    let program = program.split_once('@').map_or(program, |(name, _)| name);
    [".exe", ".cmd", ".bat"].iter().find_map(|ending| program.strip_suffix(ending)).unwrap_or(program)
}

pub fn invocations(script: &str, dialect: ShellDialect) -> Vec<Invocation> {
    let mut found = Vec::new();
    read_script(script, dialect, 0, &mut found);
    found
}

fn read_script(script: &str, dialect: ShellDialect, nesting: usize, found: &mut Vec<Invocation>) {
    let (mut lexer, mut pipeline) = (Lexer::new(script, dialect), found.len());
    // For each open bracket: where its commands begin, or `None` if it holds an array's values.
    let (mut brackets, mut cases) = (Vec::<Option<usize>>::new(), Vec::new());
    while let Some(command) = lexer.command().filter(|_| nesting <= MAX_NESTING) {
        let first = command.words.iter().map(|word| word.text.as_str()).find(|word| !KEYWORDS.contains(word));
        match first {
            Some("case") => cases.push(brackets.len()),
            Some("esac") => drop(cases.pop()),
            _ => {}
        }
        // Words before a bracket name a function or an array, unless the bracket is an argument: `<(…)`.
        let is_name = command.end == Token::Open && dialect == ShellDialect::Posix && command.words.len() == 1;
        if !is_name && brackets.last() != Some(&None) {
            read_words(&command.words, false, nesting, found);
        }
        match command.end {
            Token::Open => {
                let is_array = command.words.last().is_some_and(|word| word.text.ends_with('='));
                brackets.push((!is_array).then_some(found.len()));
                pipeline = found.len();
            }
            // What stood before this bracket were the patterns of a `case`.
            Token::Close if cases.last() == Some(&brackets.len()) => found.truncate(pipeline),
            Token::Close => pipeline = brackets.pop().flatten().unwrap_or(found.len()).min(found.len()),
            Token::Pipe => {}
            end => {
                found[pipeline..].iter_mut().for_each(|it| it.is_in_background |= end == Token::Background);
                pipeline = found.len();
            }
        }
    }
    for script in lexer.substitutions.into_iter().filter(|script| !script.starts_with('(')) {
        read_script(script, dialect, nesting + 1, found);
    }
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

fn read_words(words: &[ShellWord], is_managed: bool, nesting: usize, found: &mut Vec<Invocation>) {
    let lead = words.iter().take_while(|word| is_assignment(&word.text) || KEYWORDS.contains(&&*word.text)).count();
    let Some((first, arguments)) = words[lead..].split_first().filter(|_| nesting <= MAX_NESTING) else { return };
    let program = base_name(&first.text);
    found.push(Invocation {
        program: program.into(),
        path: first.text.replace('\\', "/"),
        arguments: arguments.into(),
        is_in_background: false,
        is_managed,
    });

    let position = |is_wanted: &dyn Fn(&str) -> bool| arguments.iter().position(|word| is_wanted(&word.text));
    let mut script = |words: &[ShellWord], dialect| {
        let script = Vec::from_iter(words.iter().map(|word| word.text.as_str())).join(" ");
        read_script(&script, dialect, nesting + 1, found);
    };
    match program {
        "eval" => script(arguments, ShellDialect::Posix),
        "pwsh" | "powershell" => {
            let at = position(&|word| ["-c", "-command"].contains(&&*word.to_lowercase()));
            script(at.map_or(&[], |at| &arguments[at + 1..]), ShellDialect::PowerShell);
        }
        _ if SHELLS.contains(&program) => {
            let (options, rest) = after_options(arguments, "-o -eo -euo -uo -O --rcfile");
            let has = |letter| {
                options
                    .iter()
                    .any(|it| it.text.starts_with('-') && !it.text.starts_with("--") && it.text.contains(letter))
            };
            match (has('c'), has('n')) {
                // `-n` only checks the syntax.
                (_, true) => {}
                (true, _) => script(&rest[..rest.len().min(1)], ShellDialect::Posix),
                (false, _) => read_words(rest, is_managed, nesting + 1, found),
            }
        }
        "find" => {
            let at = position(&|word| ["-exec", "-execdir"].contains(&word));
            read_words(at.map_or(&[], |at| &arguments[at + 1..]), is_managed, nesting + 1, found);
        }
        // This only says where a program is.
        "command" if position(&|word| ["-v", "-V"].contains(&word)) == Some(0) => {}
        _ => {
            for (launchers, is_managed) in [(&LAUNCHERS[..], is_managed), (&PROJECT_LAUNCHERS[..], true)] {
                if let Some(rest) = launchers.iter().find_map(|launcher| launched(launcher, program, arguments)) {
                    read_words(rest, is_managed, nesting + 1, found);
                }
            }
        }
    }
}

/// The options at the start, and the words that follow them.
fn after_options<'a>(words: &'a [ShellWord], with_value: &str) -> (&'a [ShellWord], &'a [ShellWord]) {
    let mut at = 0;
    while let Some(option) = words.get(at).filter(|word| word.text.starts_with('-')) {
        at += 1 + usize::from(with_value.split(' ').any(|known| known == option.text));
    }
    words.split_at(at.min(words.len()))
}

fn launched<'a>(
    (name, with_value, operands): &Launcher,
    program: &str,
    words: &'a [ShellWord],
) -> Option<&'a [ShellWord]> {
    let words = match name.split_once(' ') {
        Some((first, second)) if first == program && words.first()?.text == second => &words[1..],
        None if *name == program => words,
        _ => return None,
    };
    after_options(words, with_value).1.get(*operands..)
}
