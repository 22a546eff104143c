//! What a repository shows of its hosts and languages.

use std::collections::BTreeMap;
use std::path::Path;

use crate::hosts::AgentHost;
use crate::project::repository::Repository;
use crate::setup::command::on_path;
use crate::text::paths::file_name;

/// A profile, and the endings of its files.
const LANGUAGES: [(&str, &[&str]); 23] = [
    ("rust", &["rs"]),
    ("python", &["py"]),
    ("typescript", &["ts", "tsx", "mts"]),
    ("javascript", &["js", "jsx", "mjs"]),
    ("go", &["go"]),
    ("java", &["java"]),
    ("kotlin", &["kt"]),
    ("swift", &["swift"]),
    ("c", &["c"]),
    ("c-plusplus", &["cpp", "cc", "cxx"]),
    ("c-sharp", &["cs"]),
    ("f-sharp", &["fs"]),
    ("ruby", &["rb"]),
    ("php", &["php"]),
    ("scala", &["scala"]),
    ("elixir", &["ex", "exs"]),
    ("dart", &["dart"]),
    ("haskell", &["hs"]),
    ("clojure", &["clj"]),
    ("lua", &["lua"]),
    ("zig", &["zig"]),
    ("vue", &["vue"]),
    ("svelte", &["svelte"]),
];
/// A language counts from one file in this many, so that a stray script brings no guidelines.
const LEAST_SHARE: usize = 10;

/// The most used first.
pub(crate) fn languages(repository: &Repository) -> Vec<&'static str> {
    let (mut counts, mut has_docker) = (BTreeMap::<&str, usize>::new(), false);
    for path in repository.files().filter(|path| !path.starts_with('.')) {
        let ending = path.rsplit_once('.').map_or("", |(_, ending)| ending);
        LANGUAGES
            .iter()
            .filter(|(_, endings)| endings.contains(&ending))
            .for_each(|(name, _)| *counts.entry(name).or_default() += 1);
        has_docker |= file_name(&path) == "Dockerfile";
    }
    let all: usize = counts.values().sum();
    let mut found = Vec::from_iter(counts.into_iter().filter(|(_, files)| files * LEAST_SHARE >= all));
    found.sort_by_key(|(_, files)| std::cmp::Reverse(*files));
    found.into_iter().map(|(name, _)| name).chain(has_docker.then_some("docker")).collect()
}

fn is_installed(host: &AgentHost) -> bool {
    host.facts().hooks.as_ref().is_some_and(|it| it.is_tried) && on_path(host.facts().program).next().is_some()
}

/// Those that the repository has files of, with the installed ones that read its `AGENTS.md`; or else those on
/// the PATH. Also says which.
pub(crate) fn hosts(root: &Path) -> (Vec<AgentHost>, &'static str) {
    let for_projects = || AgentHost::all().filter(|host| !host.facts().server_file.project.is_empty());
    let has = |name: &&str| root.join(name).symlink_metadata().is_ok();
    let is_marked = |host: &AgentHost| host.facts().marks.iter().any(has);
    let reads_it = |host: &AgentHost| host.facts().reads_agents_md && has(&"AGENTS.md") && is_installed(host);
    match for_projects().any(|host| is_marked(&host)) {
        true => {
            (for_projects().filter(|host| is_marked(host) || reads_it(host)).collect(), "by the repository's files")
        }
        false => (for_projects().filter(is_installed).collect(), "on your PATH"),
    }
}
