//! Imports point one way, between folders and between files: `docs/internals/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A folder may import only from the rows below its own.
const LAYERS: [&[&str]; 13] = [
    &["for_checks"],
    &["cli"],
    &["mcp"],
    &["tools", "setup"],
    &["hook", "lint", "pack"],
    &["project", "session"],
    &["hosts", "content", "guardrails"],
    &["rules", "store"],
    &["repo"],
    &["text"],
    &["os"],
    &["machine"],
    &["root"],
];
const CONTENT: [&[&str]; 5] = [&["actions"], &["view"], &["source"], &["template"], &["error", "uri"]];
const TOOLS: [&[&str]; 6] = [&["dispatch"], &["catalogue"], &["reading"], &["tasks"], &["context"], &["envelope"]];

/// From the crate's root, without `crate`.
type Module = Vec<String>;
type Imports = BTreeMap<Module, BTreeSet<Module>>;

#[derive(Default)]
struct File {
    /// Every path that it names, but for those that it only passes on.
    paths: Vec<Vec<String>>,
    /// What a name stands for, by any `use`.
    names: BTreeMap<String, Vec<String>>,
    /// The modules of `pub use module::*`.
    passed_on_whole: Vec<Vec<String>>,
}

fn tokens(source: &str) -> Vec<String> {
    let code = Vec::from_iter(source.lines().filter(|line| !line.trim_start().starts_with("//"))).join("\n");
    let pattern = fancy_regex::Regex::new(r#"'\\?"'|"(?:[^"\\]++|\\[\s\S])*+"|\w+|::|\S"#).unwrap();
    pattern.find_iter(&code).map(|token| token.unwrap().as_str().into()).collect()
}

/// The paths of one `use` tree, or one plain path.
fn paths(tokens: &[String], at: &mut usize, mut path: Vec<String>) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    while tokens[*at] != "{" {
        path.extend(Some(tokens[*at].clone()).filter(|name| name != "self"));
        *at += 1;
        if tokens.get(*at).is_none_or(|next| next != "::") {
            return vec![path];
        }
        *at += 1;
    }
    while tokens[*at] != "}" {
        *at += 1;
        if tokens[*at] != "}" {
            found.extend(paths(tokens, at, path.clone()));
        }
    }
    *at += 1;
    found
}

fn parse(source: &str) -> File {
    let (tokens, mut file, mut at) = (tokens(source), File::default(), 0);
    while at + 1 < tokens.len() {
        if tokens[at] == "use" && tokens[at + 1] != "<" {
            let is_passed_on = at > 0 && matches!(tokens[at - 1].as_str(), "pub" | ")");
            at += 1;
            for path in paths(&tokens, &mut at, Vec::new()) {
                match path.split_last() {
                    Some((star, module)) if star == "*" && is_passed_on => file.passed_on_whole.push(module.into()),
                    Some((name, _)) => drop(file.names.insert(name.clone(), path.clone())),
                    None => {}
                }
                file.paths.extend((!is_passed_on).then_some(path));
            }
        } else if tokens[at + 1] == "::" {
            file.paths.extend(paths(&tokens, &mut at, Vec::new()));
        } else {
            at += 1;
        }
    }
    file
}

fn sources(folder: &Path, module: &Module) -> Vec<(Module, String)> {
    let read = |entry: std::fs::DirEntry| {
        let (path, name) = (entry.path(), entry.path().file_stem().unwrap().to_str().unwrap().to_owned());
        let below = [&module[..], std::slice::from_ref(&name)].concat();
        match name.as_str() {
            _ if path.is_dir() => sources(&path, &below),
            _ if path.extension().is_none_or(|ending| ending != "rs") => Vec::new(),
            "main" | "build" => Vec::new(),
            "mod" | "lib" => vec![(module.clone(), std::fs::read_to_string(path).unwrap())],
            _ => vec![(below, std::fs::read_to_string(path).unwrap())],
        }
    };
    std::fs::read_dir(folder).unwrap().flatten().flat_map(read).collect()
}

/// The file that defines what `path` names, through every `use` on the way; and whether the path
/// ends at that module itself. `None` for another crate's.
fn resolve(files: &BTreeMap<Module, File>, from: &Module, path: &[String]) -> Option<(Module, bool)> {
    let mut here = from.clone();
    for (at, name) in path.iter().enumerate() {
        let (child, file) = ([&here[..], std::slice::from_ref(name)].concat(), files.get(&here)?);
        let through = |start: &[String], rest: &[String]| resolve(files, &here, &[start, rest].concat());
        match name.as_str() {
            "crate" => here.clear(),
            "super" => drop(here.pop()),
            _ if files.contains_key(&child) => here = child,
            _ => {
                return match (file.names.get(name), file.passed_on_whole.first()) {
                    (Some(target), _) if target[0] != *name => through(target, &path[at + 1..]),
                    _ if at == 0 => None,
                    (_, Some(module)) => through(module, &path[at..]),
                    _ => Some((here, false)),
                };
            }
        }
    }
    Some((here, true))
}

fn imports(sources: Vec<(Module, String)>) -> Imports {
    let files = BTreeMap::from_iter(sources.into_iter().map(|(module, source)| (module, parse(&source))));
    let of = |(module, file): (&Module, &File)| {
        let items = file.paths.iter().filter_map(|path| resolve(&files, module, path)).filter(|(_, whole)| !whole);
        (module.clone(), items.map(|(target, _)| target).filter(|target| target != module).collect())
    };
    files.iter().map(of).collect()
}

/// The files that are in a circle, or between two.
fn in_circles(mut imports: Imports) -> Vec<String> {
    loop {
        let before = imports.clone();
        imports.retain(|module, targets| {
            targets.iter().any(|target| before.contains_key(target)) && before.values().any(|it| it.contains(module))
        });
        if imports.len() == before.len() {
            return imports.keys().map(|module| module.join("::")).collect();
        }
    }
}

/// The imports between the parts of `folder` that do not point down.
fn upward(imports: &Imports, folder: &[&str], layers: &[&[&str]]) -> Vec<String> {
    let part = |module: &Module| module.get(folder.len()).filter(|_| module[..folder.len()] == *folder).cloned();
    let row = |part: &str| layers.iter().position(|row| row.contains(&part)).expect(part);
    let pairs = imports.iter().flat_map(|(from, targets)| targets.iter().map(move |to| (from, to)));
    pairs
        .filter(|(from, to)| part(from).zip(part(to)).is_some_and(|(from, to)| from != to && row(&from) >= row(&to)))
        .map(|(from, to)| format!("{} -> {}", from.join("::"), to.join("::")))
        .collect()
}

#[test]
fn imports_point_one_way() {
    let of = |folder: &str| imports(sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), &Vec::new()));
    let (server, none) = (of("src"), Vec::<String>::new());
    assert!(server.values().map(BTreeSet::len).sum::<usize>() > 500, "the imports were not found");
    assert_eq!(upward(&server, &[], &LAYERS), none);
    assert_eq!(upward(&server, &["content"], &CONTENT), none);
    assert_eq!(upward(&server, &["tools"], &TOOLS), none);
    assert_eq!(in_circles(server), none);
    assert_eq!(in_circles(of("model/src")), none);
}

#[test]
fn a_circle_is_seen_through_a_re_export_a_module_and_a_plain_path() {
    let files = [
        ("", "mod text; mod cli;"),
        ("text", "mod a; mod b; pub use a::A;"),
        ("text a", "use super::{b, other::{self, X}}; struct A; fn f() { b::g() }"),
        ("text b", "fn g() { crate::cli::run(\"crate::text::A\") }"),
        ("cli", "use crate::text::A; fn run() {}"),
    ];
    let module = |name: &str| name.split_whitespace().map(String::from).collect();
    let found = imports(files.map(|(name, source)| (module(name), source.into())).into());
    assert_eq!(upward(&found, &[], &LAYERS), ["text::b -> cli"]);
    assert_eq!(in_circles(found), ["cli", "text::a", "text::b"]);
}

/// The rule formats are named after their hosts, and `rules/` knows those.
#[test]
fn only_the_hosts_folder_names_a_host() {
    let name = fancy_regex::Regex::new(r#"(?i)^"\.?(claude|codex|gemini|copilot|cursor/|opencode|vs ?code)"#).unwrap();
    let sources = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &Vec::new());
    let naming = sources.iter().filter(|(_, source)| tokens(source).iter().any(|token| name.is_match(token).unwrap()));
    let folders = BTreeSet::from_iter(naming.map(|(module, _)| module[0].as_str()));
    assert_eq!(folders, BTreeSet::from(["hosts", "rules"]));
}
