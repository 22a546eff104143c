//! A PostgreSQL server of the test's own, on loopback, as an unprivileged user.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::*;

const NOBODY: u32 = 65534;

pub struct Postgres {
    pub url: String,
    port: u16,
    folder: tempfile::TempDir,
}

fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

/// Debian keeps these programs off the PATH.
fn program(name: &str) -> PathBuf {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    versions.map(|version| version.path().join("bin").join(name)).find(|path| path.exists()).unwrap_or(name.into())
}

impl Postgres {
    pub fn start() -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        let database = Self { url: format!("postgres://guide@localhost:{port}/postgres"), port, folder };
        database.hand_over(database.folder.path());
        database.run("initdb", &["-D", "data", "-U", "guide", "-A", "trust", "-E", "UTF8", "--no-sync"]);
        database.resume();
        database
    }

    fn hand_over(&self, path: &Path) {
        if is_root() {
            std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }

    fn command(&self, name: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program(name));
        command.args(arguments).current_dir(self.folder.path());
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn run(&self, name: &str, arguments: &[&str]) -> String {
        let output = self.command(name, arguments).output().unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn resume(&self) {
        self.run(
            "pg_ctl",
            &["start", "-w", "-D", "data", "-l", "log", "-o", &format!("-p {} -h 127.0.0.1 -k ''", self.port)],
        );
    }

    /// As in a crash: the next start recovers from the write-ahead log.
    pub fn stop(&self) {
        self.run("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]);
    }

    pub fn sql(&self, statement: &str) -> String {
        self.run("psql", &["-X", "-At", &self.url, "-c", statement]).trim().into()
    }

    pub fn use_tls(&self, certificate: &str, key: &str) {
        for (name, pem) in [("server.crt", certificate), ("server.key", key)] {
            let path = self.folder.path().join("data").join(name);
            std::io::Write::write_all(&mut mcp_guide::os::create_private(&path).unwrap(), pem.as_bytes()).unwrap();
            self.hand_over(&path);
        }
        self.sql("ALTER SYSTEM SET ssl = on");
        self.stop();
        self.resume();
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]).output();
    }
}
