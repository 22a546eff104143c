//! The commands of a team deployment: tokens, and moving data in and out of PostgreSQL.

use super::options::{Cli, Direction};
use super::output::{Exit, print};
use crate::os;
use crate::root::{MAX_NAME_CHARS, is_name, sha256_hex};
use crate::store::config_file::ConfigFile;
use crate::store::documents::DocumentStore;
use crate::store::postgres::{Database, TenantStore};
use crate::store::sqlite::Sqlite;
use crate::store::{ConfigStore, StoreError};
use crate::text::wording::count;

pub fn token(name: &str, role: &str) -> Exit {
    if !is_name(name, MAX_NAME_CHARS) {
        return Err(format!("--name is up to {MAX_NAME_CHARS} letters, digits, `_` or `-`"));
    }
    let token = format!("mg_{}", os::secret());
    let line = format!("- {{name: \"{name}\", sha256: \"{}\", role: {role}}}", sha256_hex(token.as_bytes()));
    eprintln!(
        "Give the first line to the caller; it is not kept. Put the second under a tenant's `tokens:` in the auth file."
    );
    print(format_args!("{token}\n{line}\n"))
}

pub fn run(cli: &Cli, direction: Direction, tenant: Option<&str>) -> Exit {
    let url = cli.http.store.as_deref().ok_or("name the database with --store or MG_STORE")?;
    if tenant.is_some_and(|name| !is_name(name, MAX_NAME_CHARS)) {
        return Err(format!("--tenant is up to {MAX_NAME_CHARS} letters, digits, `_` or `-`"));
    }
    let folder = cli.config_folder()?;
    let runtime = tokio::runtime::Runtime::new().map_err(|error| error.to_string())?;
    let database = runtime.block_on(Database::open(url))?;
    match direction {
        Direction::Migrate => return print("The tables are up to date.\n"),
        Direction::Upgrade => {
            database.upgrade().map_err(|error| error.to_string())?;
            return print("The database is upgraded. Running replicas notice within seconds.\n");
        }
        Direction::Import | Direction::Export => {}
    }
    let database = TenantStore::new(database, tenant.unwrap_or_default());
    let (config, documents) = (ConfigFile::new(&folder), Sqlite::new(&folder));
    let read = |config: &dyn ConfigStore, documents: &dyn DocumentStore| {
        Ok::<_, StoreError>((config.load()?, documents.all()?))
    };
    let copy = || {
        let (here, there) = (read(&config, &documents)?, read(&database, &database)?);
        let [here_is_empty, there_is_empty] =
            [&here, &there].map(|(config, documents)| config.text().is_empty() && documents.is_empty());
        let refuse = |reason: String| Err(StoreError::Write(reason));
        match direction {
            Direction::Import if here_is_empty => {
                refuse(format!("{} holds nothing to import; name the folder with --configdir", folder.display()))
            }
            Direction::Import => database.import(here.0.clone(), &here.1).map(|()| here),
            _ if there_is_empty => refuse("that tenant holds nothing to export; name it with --tenant".into()),
            _ if !here_is_empty => {
                refuse(format!("{} already holds data; export into an empty folder with --configdir", folder.display()))
            }
            _ => {
                documents.transact(&mut |store| {
                    there.1.iter().try_for_each(|document| store.put(None, document)).map(|()| true)
                })?;
                os::replace_file(&folder.join("config.yaml"), there.0.text().as_bytes())
                    .map_err(|error| StoreError::Write(format!("config.yaml: {error}")))?;
                Ok(there)
            }
        }
    };
    let (config, documents) = copy().map_err(|error| error.to_string())?;
    print(format_args!(
        "Copied {} and {}. Docroot files stay where they are.\n",
        count(config.keys().count(), "project"),
        count(documents.len(), "stored document")
    ))
}
