//! The user's `git`, so that their credentials and proxies work. Objects are fetched into an empty
//! repository and read from there: nothing is checked out, so no hook, filter or submodule runs. [SHARE-5]

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use percent_encoding::percent_decode_str;

use crate::os::{self, ScratchFolder};
use crate::repo::blobs::Blobs;
use crate::repo::git_dir::GitDir;

/// These variables are cleared because, inside a git hook, they point at the user's own repository.
const OF_ANOTHER_REPOSITORY: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX"];

/// An empty temporary repository.
pub(crate) struct Scratch(PathBuf);

pub(crate) struct Blob {
    pub path: String,
    pub id: String,
    pub bytes: u64,
    pub is_link: bool,
    pub is_executable: bool,
}

pub(crate) fn check_source(source: &str) -> Result<(), String> {
    let (scheme, rest) = source.split_once("://").unwrap_or(("file", source));
    let user = rest.split('/').next().and_then(|host| host.rsplit_once('@')).map(|(user, _)| user);
    // Forges take a token as the user's name, or in the query. Only ssh needs a name.
    let has_password = source.contains("://")
        && (user.is_some_and(|user| user.contains(':') || scheme != "ssh") || (scheme != "file" && rest.contains('?')));
    let is_helper = source.split('/').next().is_some_and(|first| first.contains("::") && !first.contains('['));
    if has_password {
        Err("the source may hold a password or token, which would be committed; leave out `NAME@` and any query, and let a git credential helper give it".into())
    } else if source.is_empty()
        || source.starts_with('-')
        || rest.starts_with('-')
        || source.contains(char::is_control)
        || is_helper
        || !["https", "http", "ssh", "git", "file"].contains(&scheme)
    {
        Err(format!("`{source}` is not a source; give an https, ssh, git or file URL, or a folder"))
    } else {
        Ok(())
    }
}

pub(crate) fn check_ref(reference: &str) -> Result<(), String> {
    let is_plain = |c: char| !c.is_control() && !" ~^:?*[\\".contains(c);
    let is_ref = !reference.is_empty() && !reference.starts_with(['-', '+']) && reference.chars().all(is_plain);
    if is_ref { Ok(()) } else { Err(format!("`{reference}` is not a ref; give a tag, a branch or a whole commit id")) }
}

impl Scratch {
    pub(crate) fn new(folder: &ScratchFolder, hash: &str) -> Result<Self, String> {
        let scratch = Self(folder.path().join(format!("{:016x}", os::random_number())));
        os::create_private_folder(&scratch.0).map_err(|error| format!("{}: {error}", scratch.0.display()))?;
        scratch
            .run(Command::new("git").env("GIT_DEFAULT_HASH", hash), &["init", "--quiet", "--bare", "--template="])
            .map(|_| scratch)
    }

    /// Fetches `reference` from `source`, and returns the commit's id. A repository takes the objects of only one
    /// hash, and git names the source's when it is the other.
    pub(crate) fn fetched(folder: &ScratchFolder, source: &str, reference: &str) -> Result<(Self, String), String> {
        let attempt = |hash| {
            Self::new(folder, hash).and_then(|scratch| scratch.fetch(source, reference).map(|commit| (scratch, commit)))
        };
        attempt("sha1").or_else(|reason| {
            if reason.contains("sha256") || reference.len() == 64 { attempt("sha256") } else { Err(reason) }
        })
    }

    fn git(&self, arguments: &[&str]) -> Result<Vec<u8>, String> {
        self.run(&mut Command::new("git"), arguments)
    }

    fn run(&self, git: &mut Command, arguments: &[&str]) -> Result<Vec<u8>, String> {
        OF_ANOTHER_REPOSITORY.iter().for_each(|name| _ = git.env_remove(name));
        git.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file").env("GIT_DIR", &self.0).current_dir(&self.0);
        git.args(["-c", "core.hooksPath=none", "-c", "gc.auto=0", "-c", "maintenance.auto=false"]).args(arguments);
        let output =
            git.stdin(Stdio::null()).output().map_err(|error| format!("git can't be run ({error}); install it"))?;
        match output.status.success() {
            true => Ok(output.stdout),
            false => {
                Err(format!("git {} failed: {:.2000}", arguments[0], String::from_utf8_lossy(&output.stderr).trim()))
            }
        }
    }

    fn text(&self, arguments: &[&str]) -> Result<String, String> {
        Ok(String::from_utf8_lossy(&self.git(arguments)?).trim().into())
    }

    fn fetch(&self, source: &str, reference: &str) -> Result<String, String> {
        self.git(&["fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", source, reference])
            .map_err(|reason| {
            format!("{reason}\nCheck the source, and that `{reference}` is a tag, a branch or a whole commit id there")
        })?;
        self.text(&["rev-parse", "--verify", "FETCH_HEAD^{commit}"])
    }

    /// Lists a commit's files, leaving out submodules.
    pub(crate) fn blobs(&self, commit: &str) -> Result<Vec<Blob>, String> {
        let blob = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            let [mode, "blob", id, bytes] = Vec::from_iter(facts.split_whitespace())[..] else { return None };
            Some(Blob {
                path: path.into(),
                id: id.into(),
                bytes: bytes.parse().ok()?,
                is_link: mode == "120000",
                is_executable: mode == "100755",
            })
        };
        Ok(self.text(&["ls-tree", "-r", "-z", "--long", commit])?.split('\0').filter_map(blob).collect())
    }

    pub(crate) fn contents(&self) -> Blobs {
        Blobs::of(&GitDir { private: self.0.clone(), common: self.0.clone() })
    }

    /// Each ref's name and commit. An annotated tag's commit follows the tag, under the same name.
    pub(crate) fn refs(&self, source: &str) -> Result<Vec<(String, String)>, String> {
        let pair =
            |line: &str| line.split_once('\t').map(|(id, name)| (name.trim_end_matches("^{}").into(), id.into()));
        Ok(self.text(&["ls-remote", "--", source])?.lines().filter_map(pair).collect())
    }
}

/// Returns the folder or bundle that git would read, if the source is on this disk. A relative source starts at the
/// folder that holds `.mcp-guide`.
pub(crate) fn on_this_disk(home: &Path, source: &str) -> Option<PathBuf> {
    if let Some(rest) = source.strip_prefix("file://") {
        let path = percent_decode_str(rest.find('/').map_or("", |at| &rest[at..])).decode_utf8_lossy();
        let is_drive = cfg!(windows) && path.get(2..3) == Some(":");
        return Some(home.join(&path[usize::from(is_drive)..]));
    }
    // As in git, `host:path` is remote unless a slash comes before the colon.
    let is_remote =
        source.split('/').next().is_some_and(|start| start.contains(':')) && !Path::new(source).is_absolute();
    (!is_remote).then(|| home.join(source))
}

/// Returns the source in the form to pass to git.
pub(crate) fn locate(home: &Path, source: &str) -> String {
    on_this_disk(home, source).map_or(source.into(), |path| path.to_string_lossy().into())
}
