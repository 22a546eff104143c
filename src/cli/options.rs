//! Every option and variable, and where the server's own files are.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

use crate::hosts::AgentHost;
use crate::os;
use crate::project::tenant::Docroots;
use crate::tools::reading::paging::MIN_PAGE_BYTES;

/// An MCP server that gives coding agents the right guidelines for the project they are in.
#[derive(Debug, Parser)]
#[command(name = "mcp-guide", version, display_name = "mcp-guide, version", subcommand_precedence_over_arg = true)]
pub struct Cli {
    /// stdio, http (localhost:8080), https (0.0.0.0:443), or a URL such as http://localhost:9000/api
    #[arg(default_value = "stdio")]
    pub transport: String,
    #[command(subcommand)]
    pub command: Option<CliCommand>,

    #[command(flatten)]
    pub folders: Folders,

    /// Name each tool PREFIX_name
    #[arg(long, env = "MCP_TOOL_PREFIX", value_name = "PREFIX", help_heading = "Serving")]
    pub tool_prefix: Option<String>,
    /// Which tools to offer
    #[arg(long, env = "MG_TOOLS", value_parser = ["all", "reader"], default_value = "all", help_heading = "Serving")]
    pub tools: String,
    /// Cut long results into pages of this size
    #[arg(long, env = "MG_PAGE_BYTES", value_name = "BYTES", value_parser = clap::value_parser!(u32).range(MIN_PAGE_BYTES as i64..), help_heading = "Serving")]
    pub page_bytes: Option<u32>,
    /// Put queued instructions in the result itself, also for clients that are not known as an agent host
    #[arg(long, env = "MG_INLINE_INSTRUCTIONS", value_parser = BoolishValueParser::new(), help_heading = "Serving")]
    pub inline_instructions: bool,
    /// Give results as plain text, also to clients that are not known as an agent host
    #[arg(long, env = "MG_FIT_HOST", value_parser = BoolishValueParser::new(), help_heading = "Serving")]
    pub fit_host: bool,
    /// How many bytes of documents one tenant may store [default: 1gb]
    #[arg(long, env = "MG_MAX_STORED", value_name = "SIZE", value_parser = size, help_heading = "Serving")]
    pub max_stored: Option<u64>,
    /// Once the probe has succeeded, bind stdio requests without a session_id to $PWD
    #[arg(long, env = "MG_USE_PWD", value_parser = BoolishValueParser::new(), overrides_with = "no_use_pwd", help_heading = "Serving")]
    pub use_pwd: bool,
    /// Undo --use-pwd and MG_USE_PWD
    #[arg(long, help_heading = "Serving")]
    pub no_use_pwd: bool,
    /// End a session that has been idle this long
    #[arg(long, env = "MG_IDLE_TIMEOUT", value_name = "SECONDS", default_value = "3600", value_parser = millis, help_heading = "Serving")]
    pub idle_timeout: u64,
    /// How long an agent has to answer the file system probe
    #[arg(long, env = "MG_PROBE_TIMEOUT", value_name = "SECONDS", default_value = "60", value_parser = millis, help_heading = "Serving")]
    pub probe_timeout: u64,
    /// How long a user has to answer a form
    #[arg(long, env = "MG_FORM_TIMEOUT", value_name = "SECONDS", default_value = "900", value_parser = millis, help_heading = "Serving")]
    pub form_timeout: u64,
    #[arg(long, env = "MCP_GUIDE_NAME", default_value = "guide", hide = true)]
    pub server_name: String,
    #[arg(long, env = "MCP_PROMPT_NAME", default_value = "guide", hide = true)]
    pub prompt_name: String,
    #[arg(long, env = "MCP_GUIDE_DISABLE_SERVER_TASKS", value_parser = BoolishValueParser::new(), hide = true)]
    pub no_tasks: bool,

    /// trace, debug, info, warning or error
    #[arg(long, env = "MG_LOG_LEVEL", value_name = "LEVEL", default_value = "info", value_parser = level, help_heading = "Logs")]
    pub log_level: tracing::Level,
    /// Log to this file, besides stderr
    #[arg(long, env = "MG_LOG_FILE", value_name = "FILE", help_heading = "Logs")]
    pub log_file: Option<String>,
    /// Log JSON lines
    #[arg(long, env = "MG_LOG_JSON", value_parser = BoolishValueParser::new(), help_heading = "Logs")]
    pub log_json: bool,
    /// Record every event, for `mcp-guide replay`
    #[arg(long, env = "MG_JOURNAL", value_name = "FILE", help_heading = "Logs")]
    pub journal: Option<String>,
    /// Sign each line of the journal with this key of `mcp-guide journal-key`
    #[arg(long, env = "MG_JOURNAL_KEY", value_name = "FILE", help_heading = "Logs")]
    pub journal_key: Option<String>,

    #[command(flatten, next_help_heading = "HTTP")]
    pub http: Http,
}

// Where the person's settings and documents are. Every command takes these.
#[derive(Debug, Args)]
pub struct Folders {
    /// The folder of config.yaml and documents.db [default: ~/.config/mcp-guide]
    #[arg(short, long, env = "MG_CONFIGDIR", global = true, value_name = "DIR")]
    pub configdir: Option<String>,
    /// Your own documents, unless config.yaml names another docroot than the default [default: docs in the config folder]
    #[arg(short, long, env = "MG_DOCROOT", global = true, value_name = "DIR")]
    pub docroot: Option<String>,
    /// A folder that symlinks in the docroot may lead to; can be repeated
    #[arg(long, global = true, value_name = "DIR")]
    pub allow_docs: Vec<String>,
    /// Serve only the docroot, without the built-in library
    #[arg(long, env = "MG_NO_BUILTIN", global = true, value_parser = BoolishValueParser::new())]
    pub no_builtin: bool,
}

pub(crate) fn parse(words: impl IntoIterator<Item = OsString>) -> Result<Cli, clap::Error> {
    let (words, command) = (Vec::from_iter(words), Cli::command());
    // clap copies each global option into every command, which a server's start need not wait for.
    let names_command = words.iter().any(|word| word == "help" || command.find_subcommand(word).is_some());
    // Hosts and compose files pass an unset variable as an empty one.
    let is_empty = |name| std::env::var_os(name).is_some_and(|value| value.is_empty());
    let command = command.mut_args(|arg| {
        let arg = if names_command { arg } else { arg.global(false) };
        if arg.get_env().map(OsString::from).is_some_and(is_empty) { arg.env(None) } else { arg }
    });
    Cli::from_arg_matches(&command.try_get_matches_from(words)?)
}

#[derive(Debug, Args)]
pub struct Http {
    /// The PEM certificate for https; it may hold the key too
    #[arg(long, env = "MG_SSL_CERTFILE", value_name = "FILE")]
    pub ssl_certfile: Option<String>,
    /// Its PEM key
    #[arg(long, env = "MG_SSL_KEYFILE", value_name = "FILE")]
    pub ssl_keyfile: Option<String>,
    /// The tenants and their tokens; it is read again when it changes
    #[arg(long, env = "MG_AUTH", value_name = "FILE")]
    pub auth: Option<String>,
    /// Listen beyond loopback without --auth
    #[arg(long)]
    pub allow_anonymous: bool,
    /// A Host header to accept; can be repeated
    #[arg(long, value_name = "HOST", action = ArgAction::Append)]
    pub allowed_host: Vec<String>,
    /// A browser Origin to accept, such as https://app.example.com:443; can be repeated
    #[arg(long, value_name = "ORIGIN", action = ArgAction::Append)]
    pub allowed_origin: Vec<String>,
    /// Keep everything in PostgreSQL: postgres://user:password@host/database
    #[arg(long, env = "MG_STORE", hide_env_values = true, global = true, value_name = "URL")]
    pub store: Option<String>,
    /// How many sessions one caller of --auth may hold
    #[arg(long, env = "MG_MAX_INTERACTIONS", value_name = "COUNT", default_value_t = 10_000)]
    pub max_interactions: usize,
    /// With --store: when a request of a replica that died is given up
    #[arg(long, env = "MG_LEASE_TIMEOUT", value_name = "SECONDS", default_value = "30", value_parser = millis)]
    pub lease_timeout: u64,
    /// After SIGTERM, serve this long with /readyz failing [default: 3 with --store, else none]
    #[arg(long, env = "MG_DRAIN_DELAY", value_name = "SECONDS", value_parser = millis)]
    pub drain_delay: Option<u64>,
}

#[derive(Debug, Subcommand)]
pub enum CliCommand {
    /// Set up this repository: a project file, and the server and hooks of its hosts
    Init(Init),
    /// Print what an agent would get
    Get {
        /// Such as guidelines or lang/rust; or a guide:// URI
        expression: String,
        /// The project's root [default: the git repository around the working folder]
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
    },
    /// Find mistakes in the configuration, the docroot, and a repository's rule files and guardrails
    Check(Check),
    /// Hold changes against the repository's guardrails; by default, all that is not committed
    Verify(Verify),
    /// Add, update and remove shared guidance, which is committed under .mcp-guide/packs
    Pack {
        #[command(subcommand)]
        command: PackCommand,
        /// The project's root [default: the git repository around the working folder]
        #[arg(long, global = true, value_name = "DIR")]
        project: Option<PathBuf>,
    },
    /// Show which rules apply to a path, and why the others don't
    Explain {
        /// It need not exist
        path: PathBuf,
        /// Show what this host's model would be sent
        #[arg(long)]
        host: Option<AgentHost>,
        /// The project's root [default: the git repository around the working folder]
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
    },
    /// Register the server and its hooks with a host
    Install(Install),
    /// Take out of a host's files what `install` wrote
    Uninstall {
        /// [default: every host]
        host: Option<AgentHost>,
        #[command(flatten)]
        place: HostPlace,
    },
    /// Say for each host whether the server starts and the hooks run
    Doctor {
        /// The project's root [default: the git repository around the working folder]
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
    },
    /// Show which rules an agent had been sent when it changed a file
    Receipts(ReceiptsCommand),
    /// Answer one event of a host; `install` sets this up
    Hook(HookCommand),
    /// Copy a built-in file into the docroot, to edit it there
    Eject {
        /// Such as guide/general or lang/rust.md
        path: String,
    },
    /// Check a journal against the rules
    Replay(Replay),
    /// Make a key pair for signing journals: FILE and FILE.pub
    JournalKey { file: PathBuf },
    /// Make a token, and its line for the auth file
    Token {
        #[arg(long, default_value = "caller")]
        name: String,
        #[arg(long, value_parser = ["reader", "editor"], default_value = "reader")]
        role: String,
    },
    /// Copy the config folder into the database of --store or back, or bring the database up to date
    Store {
        direction: Direction,
        /// The tenant in the database [default: the one of a server without --auth]
        #[arg(long)]
        tenant: Option<String>,
    },
    /// Print the JSON Schema of a file, so that an editor can complete it
    Schema { file: SchemaOf },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum SchemaOf {
    /// .mcp-guide/config.yaml
    Project,
    Guardrail,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Direction {
    /// Copy the config folder into the database
    Import,
    /// Copy the database into the config folder
    Export,
    /// Create or update the tables, for servers whose role may not
    #[value(alias = "upgrade")]
    Migrate,
}

fn millis(seconds: &str) -> Result<u64, &'static str> {
    let seconds = seconds.trim().parse::<f64>().ok().filter(|seconds| (0.001..=1e9).contains(seconds));
    seconds.map(|seconds| (seconds * 1000.0) as u64).ok_or("give a number of seconds above 0")
}

fn size(text: &str) -> Result<u64, &'static str> {
    crate::text::scalar::quantity(&text.into()).ok_or("give a size such as 500mb")
}

fn level(name: &str) -> Result<tracing::Level, &'static str> {
    name.to_lowercase().replace("warning", "warn").parse().map_err(|_| "give trace, debug, info, warning or error")
}

/// An option's path, expanded. [PATH-5]
pub(crate) fn path_of(option: &str, text: &str) -> Result<PathBuf, String> {
    os::own_path(text).map_err(|reason| format!("{option}: {reason}"))
}

fn config_folder(given: Option<&str>) -> Result<PathBuf, String> {
    if let Some(folder) = given.filter(|folder| !folder.is_empty()) {
        return path_of("--configdir", folder);
    }
    let home = std::env::var_os("XDG_CONFIG_HOME")
        .filter(|home| !home.is_empty())
        .map(PathBuf::from)
        .or_else(os::default_config_home);
    Ok(home.ok_or("there is no home folder; name a config folder with --configdir")?.join("mcp-guide"))
}

impl Folders {
    pub fn config_folder(&self) -> Result<PathBuf, String> {
        config_folder(self.configdir.as_deref())
    }

    /// For a server whose only tenant is the config folder.
    pub fn docroots(&self) -> Result<Docroots, String> {
        let shared = match self.docroot.as_deref().filter(|docroot| !docroot.is_empty()) {
            // A new config.yaml stores it, so it must not depend on the working folder.
            Some(docroot) if docroot.starts_with(['~', '$']) => docroot.into(),
            Some(docroot) => path_of("--docroot", docroot)?.to_string_lossy().into(),
            None => self.config_folder()?.join("docs").to_string_lossy().into(),
        };
        let allowed = self.allow_docs.iter().map(|folder| path_of("--allow-docs", folder)).collect::<Result<_, _>>()?;
        Ok(Docroots {
            own: None,
            shared,
            follows_config: true,
            usual: Some(self.config_folder()?.join("docs")),
            allowed,
            use_builtin: !self.no_builtin,
        })
    }
}

#[derive(Debug, Args)]
pub struct HostPlace {
    /// Your own files, not the project's
    #[arg(long)]
    pub user: bool,
    /// Show what would be written, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The project's root [default: the git repository around the working folder]
    #[arg(long, value_name = "DIR")]
    pub project: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Install {
    pub host: AgentHost,
    #[command(flatten)]
    pub place: HostPlace,
    /// Fail if the host has no hooks; where it has them, they are added anyway
    #[arg(long)]
    pub hooks: bool,
    /// Leave out the hooks that send a file's rules before it is written
    #[arg(long, conflicts_with = "hooks")]
    pub no_hooks: bool,
    /// Also add two lines to AGENTS.md that tell the agent to call this server
    #[arg(long)]
    pub pointer: bool,
}

#[derive(Debug, Args)]
pub struct HookCommand {
    /// As for `install`
    pub host: String,
    /// For a host whose input does not name its event
    pub event: Option<String>,
    /// This hook is in your own file; if the project has one too, only one of them answers
    #[arg(long)]
    pub user: bool,
    /// This hook is a plugin's; of several, only one answers
    #[arg(long)]
    pub plugin: bool,
}

#[derive(Debug, Args)]
pub struct ReceiptsCommand {
    /// A file or folder [default: the whole repository around the working folder]
    pub path: Option<PathBuf>,
    /// Such as 2h, 3d, 2026-12-01 or 2026-12-01T09:00Z
    #[arg(long, value_name = "TIME")]
    pub since: Option<String>,
    /// Only the files that this branch has changed since it parted from REF. Those with no receipt are named
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Each rule's count and bytes, those that never fired included
    #[arg(long)]
    pub summary: bool,
    /// Print a JSON list
    #[arg(long)]
    pub json: bool,
}

#[derive(Debug, Args)]
pub struct Init {
    /// [default: those that the repository has files of, or else those on your PATH]
    pub hosts: Vec<AgentHost>,
    /// Show what would be written, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The project's root [default: the git repository around the working folder]
    #[arg(long, value_name = "DIR")]
    pub project: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Check {
    /// The project's root [default: the git repository around the working folder]
    pub dir: Option<PathBuf>,
    /// Print a JSON list
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    /// Only what is new since this branch parted from REF
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Exit with 1 on warnings too, and show each finding's id
    #[arg(long)]
    pub strict: bool,
    #[arg(long, value_enum, default_value = "text")]
    pub format: CheckFormat,
}

#[derive(Debug, Args)]
pub struct Verify {
    /// Any folder of the repository [default: the working folder]
    pub dir: Option<PathBuf>,
    /// Only what is staged, for a pre-commit hook
    #[arg(long, group = "extent")]
    pub staged: bool,
    /// All that changed since this branch parted from REF, whose guardrails apply too
    #[arg(long, value_name = "REF", group = "extent")]
    pub base: Option<String>,
    /// Every file, as if it were new
    #[arg(long, group = "extent")]
    pub all: bool,
    /// Which of the last N commits each guardrail would have stopped
    #[arg(long, value_name = "N", group = "extent", value_parser = clap::value_parser!(u32).range(1..=i64::from(crate::lint::verify::MAX_COMMITS)))]
    pub history: Option<u32>,
    /// Only this guardrail, or those of this pack or starter set; can be repeated
    #[arg(long, value_name = "ID", conflicts_with = "base")]
    pub only: Vec<String>,
    /// Print a JSON list
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    /// Exit with 1 on warnings too
    #[arg(long)]
    pub strict: bool,
    #[arg(long, value_enum, default_value = "text")]
    pub format: CheckFormat,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum CheckFormat {
    Text,
    Json,
    Sarif,
    Github,
}

#[derive(Debug, Subcommand)]
pub enum PackCommand {
    /// Copy the guidance of a git repository or a local folder
    Add {
        name: String,
        source: String,
        /// A tag, a branch or a whole commit id [default: the source's HEAD]
        #[arg(long = "ref", value_name = "REF")]
        reference: Option<String>,
        /// The pack's folder in the source
        #[arg(long, value_name = "DIR")]
        path: Option<String>,
        /// Take only these files; can be repeated
        #[arg(long, value_name = "GLOB")]
        include: Vec<String>,
        /// Apply its rules and guardrails only to these files of the repository; can be repeated
        #[arg(long, value_name = "GLOB")]
        scope: Vec<String>,
        /// Replace what the pack's folder holds already
        #[arg(long)]
        force: bool,
    },
    /// Fetch again, and show what changed
    Update {
        /// [default: every pack whose source is not on this disk]
        name: Option<String>,
        /// Move to this tag, branch or commit
        #[arg(long = "ref", value_name = "REF", requires = "name")]
        reference: Option<String>,
        /// Show the text that would change, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// Overwrite files that were edited in the pack's folder
        #[arg(long)]
        force: bool,
    },
    /// List the packs whose ref has moved or that have a newer version tag, and exit with 1 if any
    Outdated {
        /// [default: every pack whose source is not on this disk]
        name: Option<String>,
    },
    /// Take a pack out
    Remove {
        name: String,
        /// Also delete files that were edited in the pack's folder
        #[arg(long)]
        force: bool,
    },
    /// Show each pack's source and commit
    List,
}

#[derive(Debug, Args)]
pub struct Replay {
    /// One journal, or one of each replica
    #[arg(id = "file", required = true)]
    pub files: Vec<PathBuf>,
    /// Tell the run in plain words
    #[arg(long)]
    pub explain: bool,
    /// A public key that must have signed every line; can be repeated
    #[arg(long, value_name = "FILE")]
    pub key: Vec<PathBuf>,
    /// A hash, kept elsewhere, that some line must have; can be repeated
    #[arg(long, value_name = "HASH")]
    pub expect: Vec<String>,
    /// Exit with 1 if a run has no orderly end, or the replicas' files leave a gap [default with --key]
    #[arg(long)]
    pub fail_on_cut: bool,
    /// With --key: accept a journal that is still being written, or whose server crashed
    #[arg(long, conflicts_with = "fail_on_cut")]
    pub allow_cut: bool,
}
