//! Runs git. Only commands that read objects are run, and nothing that a repository's settings name:
//! no monitor, hook, filter or fetch.

use std::process::{Command, Stdio};

use super::git_dir::GitDir;

pub(super) fn output_of(mut git: Command) -> Result<String, String> {
    let output =
        git.stdin(Stdio::null()).output().map_err(|error| format!("git can't be run ({error}); install it"))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr).trim().into()) }
}

impl GitDir {
    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "--git-dir"]);
        git.arg(&self.private).args(arguments).env("GIT_NO_LAZY_FETCH", "1");
        // Inside a git hook these point at the repository of that hook.
        ["GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"].iter().for_each(|name| _ = git.env_remove(name));
        git
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Result<String, String> {
        output_of(self.command(arguments))
    }
}
