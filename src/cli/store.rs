//! The commands of a team deployment: tokens, and moving data in and out of PostgreSQL.

use super::options::{Cli, Direction};
use super::output::{Exit, print, tell};
use crate::os;
use crate::root::{MAX_NAME_CHARS, is_name, sha256_hex};
use crate::store::postgres::{Database, Migration};
use crate::store::transfer;
use crate::text::wording::count;

pub(crate) fn token(name: &str, role: &str) -> Exit {
    if !is_name(name, MAX_NAME_CHARS) {
        return Err(format!("--name is up to {MAX_NAME_CHARS} letters, digits, `_` or `-`"));
    }
    let token = format!("mg_{}", os::secret());
    let line = format!("- {{name: \"{name}\", sha256: \"{}\", role: {role}}}", sha256_hex(token.as_bytes()));
    tell(
        "Give the first line to the caller; it is not kept. Put the second under a tenant's `tokens:` in the auth file.",
    );
    print(format_args!("{token}\n{line}\n"))
}

pub(crate) fn run(cli: &Cli, direction: Direction, tenant: Option<&str>) -> Exit {
    let url = cli.http.store.as_deref().ok_or("name the database with --store or MG_STORE")?;
    if tenant.is_some_and(|name| !is_name(name, MAX_NAME_CHARS)) {
        return Err(format!("--tenant is up to {MAX_NAME_CHARS} letters, digits, `_` or `-`"));
    }
    let folder = cli.folders.config_folder()?;
    let runtime = tokio::runtime::Runtime::new().map_err(|error| error.to_string())?;
    let (projects, documents) = match direction {
        Direction::Import => transfer::import(&runtime, &folder, url, tenant.unwrap_or_default())?,
        Direction::Export => transfer::export(&runtime, &folder, url, tenant.unwrap_or_default())?,
        Direction::Migrate => {
            runtime.block_on(Database::open(url, Migration::Always))?;
            return print("The tables are up to date.\n");
        }
    };
    let (projects, documents) = (count(projects, "project"), count(documents, "stored document"));
    print(format_args!("Copied {projects} and {documents}. Docroot files stay where they are.\n"))
}
