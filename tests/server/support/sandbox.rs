//! A scratch home, and the processes started in it.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use mcp_guide::root::{Identity, Root};

use super::*;

pub struct Sandbox {
    pub home: PathBuf,
    logs: AtomicUsize,
    _folder: tempfile::TempDir,
}

pub struct Output {
    pub ok: bool,
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Output {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let piped = std::process::Stdio::piped;
        let mut child = command.stdin(piped()).stdout(piped()).stderr(piped()).spawn().unwrap();
        feed(&mut child.stdin.take().unwrap(), input);
        let output = child.wait_with_output().unwrap();
        Self {
            ok: output.status.success(),
            status: output.status.code(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

pub struct Server {
    pub process: Child,
    pub url: String,
    log: PathBuf,
}

/// `TESTED_BINARY` names another build, such as a release on which a new test must fail.
pub fn program() -> &'static str {
    std::env::var("TESTED_BINARY").map_or(env!("CARGO_BIN_EXE_mcp-guide"), |path| path.leak())
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { home: dunce::canonicalize(folder.path()).unwrap(), logs: AtomicUsize::new(0), _folder: folder }
    }

    /// With a repository `shop` that needs no git, and has these files.
    pub fn shop(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        sandbox.checkout("shop");
        sandbox.save("shop", files);
        sandbox
    }

    pub fn save(&self, folder: &str, files: &[(&str, &str)]) {
        files.iter().for_each(|(name, text)| drop(self.write(&format!("{folder}/{name}"), text)));
    }

    pub fn path(&self, name: &str) -> String {
        self.home.join(name.replace('/', std::path::MAIN_SEPARATOR_STR)).to_str().unwrap().into()
    }

    pub fn folder(&self, name: &str) -> String {
        fs::create_dir_all(self.path(name)).unwrap();
        self.path(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        fs::create_dir_all(self.home.join(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    /// The least that git accepts as a repository, for tests that don't run it.
    pub fn checkout(&self, name: &str) -> String {
        self.write(&format!("{name}/.git/HEAD"), "ref: refs/heads/main\n");
        self.folder(&format!("{name}/.git/objects"));
        self.folder(&format!("{name}/.git/refs"));
        self.path(name)
    }

    /// A linked worktree of a checkout, as git records it.
    pub fn worktree(&self, main: &str, name: &str) -> String {
        let private = format!("{main}/.git/worktrees/{}", name.replace('/', "-"));
        self.write(&format!("{private}/HEAD"), "ref: refs/heads/other\n");
        self.write(&format!("{private}/commondir"), "../..\n");
        let link = self.write(&format!("{name}/.git"), format!("gitdir: {}\n", self.path(&private)));
        self.write(&format!("{private}/gitdir"), link);
        self.path(name)
    }

    #[cfg(unix)]
    pub fn link(&self, target: &str, name: &str) {
        fs::create_dir_all(self.home.join(name).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    #[cfg(unix)]
    pub fn git(&self, folder: &str, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("HOME", &self.home).env("PATH", std::env::var_os("PATH").unwrap());
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"]);
        let output = git.args(arguments).current_dir(self.folder(folder)).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Each file below a folder, with its bytes.
    pub fn files(&self, folder: &str) -> std::collections::BTreeMap<String, Vec<u8>> {
        let of = |entry: fs::DirEntry| {
            let name = format!("{folder}/{}", entry.file_name().to_str().unwrap());
            if entry.path().is_dir() { self.files(&name) } else { [(name, fs::read(entry.path()).unwrap())].into() }
        };
        fs::read_dir(self.path(folder)).into_iter().flatten().flatten().flat_map(of).collect()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn doc(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        self.write(&format!("config/docs/{name}"), content)
    }

    pub fn config(&self) -> Value {
        mcp_guide::for_checks::yaml::parse(&self.read("config/config.yaml")).unwrap().value
    }

    pub fn identity(root: &str) -> Identity {
        Identity::of(&Root::parse(root).unwrap())
    }

    /// Every process runs under a cap on its memory, after `setup` in a shell.
    #[cfg(unix)]
    pub fn command_after(&self, setup: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", &format!("ulimit -S -d 1048576 2>/dev/null; {setup} exec \"$0\" \"$@\""), program()])
            .args(arguments);
        command
            .env_clear()
            .env("HOME", &self.home)
            .env("MG_CONFIGDIR", "~/config")
            .env("GIT_CEILING_DIRECTORIES", self.home.parent().unwrap())
            .current_dir(&self.home);
        command
    }

    #[cfg(unix)]
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_after("", arguments)
    }

    #[cfg(windows)]
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(program());
        let needed =
            std::env::vars().filter(|(name, _)| name.eq_ignore_ascii_case("SystemRoot") || name.starts_with("WINE"));
        command
            .args(arguments)
            .env_clear()
            .envs(needed)
            .env("USERPROFILE", &self.home)
            // Without it, Windows takes the home for the temporary folder.
            .env("TMP", std::env::temp_dir())
            .env("MG_CONFIGDIR", "~/config")
            .env("GIT_CEILING_DIRECTORIES", self.home.parent().unwrap());
        command.env("APPDATA", self.path("AppData/Roaming")).env("LOCALAPPDATA", self.path("AppData/Local"));
        command.current_dir(&self.home);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments), b"")
    }

    /// In a folder, with git on the PATH.
    pub fn run_in(&self, folder: &str, arguments: &[&str]) -> Output {
        let mut command = self.command(arguments);
        Output::of(command.current_dir(self.path(folder)).env("PATH", std::env::var_os("PATH").unwrap()), b"")
    }

    pub fn stdio(&self, era: &'static str, arguments: &[&str]) -> Client {
        Client::spawn(self.command(arguments)).greeted(era)
    }

    pub fn http(&self, arguments: &[&str]) -> Server {
        self.serve(self.command(&[&["http://127.0.0.1:0"], arguments].concat()))
    }

    pub fn serve(&self, mut command: Command) -> Server {
        let log = self.home.join(format!("server-{}.log", self.logs.fetch_add(1, Ordering::Relaxed)));
        let process = command.stdin(Stdio::null()).stderr(fs::File::create(&log).unwrap()).spawn().unwrap();
        let mut server = Server { process, url: String::new(), log };
        server.url = eventually(|| {
            assert!(server.process.try_wait().unwrap().is_none(), "{}", server.log());
            Some(server.log().split_once("listening on ")?.1.split_once("/mcp")?.0.to_owned() + "/mcp")
        });
        server
    }
}

impl Server {
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn client(&self, era: &'static str) -> Client {
        Client::http(&self.url).greeted(era)
    }

    pub fn caller(&self, era: &'static str, token: &str) -> Client {
        Client::http(&self.url).with_header("authorization", &format!("Bearer {token}")).greeted(era)
    }

    pub fn get(&self, path: &str) -> Reply {
        Client::http(&self.url.replace("/mcp", path)).fetch("GET", "")
    }

    #[cfg(unix)]
    pub fn terminate(&self) {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.process.id() as i32), nix::sys::signal::SIGTERM)
            .unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
