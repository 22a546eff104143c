//! A PostgreSQL server of the test's own, on loopback, as an unprivileged user.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

const NOBODY: u32 = 65534;

pub struct Postgres {
    pub url: String,
    port: u16,
    folder: tempfile::TempDir,
}

pub struct Pooler {
    pub url: String,
    process: std::process::Child,
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

/// Debian keeps these programs off the PATH.
fn program(name: &str) -> PathBuf {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let folders = versions.map(|version| version.path().join("bin")).chain(["/usr/sbin".into()]);
    folders.map(|folder| folder.join(name)).find(|path| path.exists()).unwrap_or(name.into())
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

    /// PgBouncer in front of it, with its default settings but for the pool's mode and size.
    pub fn pooler(&self, mode: &str) -> Pooler {
        let (port, folder) = (free_port(), self.folder.path());
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={} user=guide\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
             unix_socket_dir =\nauth_type = any\npool_mode = {mode}\ndefault_pool_size = 80\n",
            self.port
        );
        std::fs::write(folder.join("pooler.ini"), settings).unwrap();
        let mut process = self.command("pgbouncer", &["-q", "pooler.ini"]).spawn().unwrap();
        while std::net::TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(process.try_wait().unwrap().is_none(), "PgBouncer did not start");
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        Pooler { url: format!("postgres://guide@127.0.0.1:{port}/postgres"), process }
    }

    /// From its next start.
    pub fn admit_only(&self, certificate: &str) {
        let data = self.folder.path().join("data");
        std::fs::write(data.join("client.crt"), certificate).unwrap();
        std::fs::write(data.join("pg_hba.conf"), "hostssl all all all trust clientcert=verify-ca\n").unwrap();
        self.sql("ALTER SYSTEM SET ssl_ca_file = 'client.crt'");
    }

    pub fn use_tls(&self, certificate: &str, key: &str) {
        for (name, pem) in [("server.crt", certificate), ("server.key", key)] {
            let path = self.folder.path().join("data").join(name);
            std::io::Write::write_all(&mut mcp_guide::for_checks::create_private(&path).unwrap(), pem.as_bytes())
                .unwrap();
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
