//! The commands of a team deployment: tokens, and moving data in and out of PostgreSQL.

use super::options::{Cli, Direction};
use super::output::{Exit, print};
use crate::os;
use crate::root::{MAX_NAME_CHARS, is_name, sha256_hex};
use crate::store::config::Config;
use crate::store::config_file::ConfigFile;
use crate::store::documents::{DocumentStore, Stored};
use crate::store::postgres::{Database, Migration, TenantStore, export};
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
    let (tenant, open) = (tenant.unwrap_or_default(), |migration| runtime.block_on(Database::open(url, migration)));
    let here = || {
        let read = || Ok::<_, StoreError>((ConfigFile::new(&folder).load()?, Sqlite::new(&folder).all()?));
        read().map_err(|error| error.to_string())
    };
    let is_empty = |config: &Config, documents: &[Stored]| config.text().is_empty() && documents.is_empty();
    let (config, documents) = match direction {
        Direction::Migrate => return open(Migration::Always).and_then(|_| print("The tables are up to date.\n")),

        Direction::Import => {
            let (config, documents) = here()?;
            if is_empty(&config, &documents) {
                return Err(format!("{} holds nothing to import; name the folder with --configdir", folder.display()));
            }
            let database = TenantStore::new(open(Migration::OnlyIfEmpty)?, tenant);
            database.import(config.clone(), &documents).map_err(|error| error.to_string())?;
            (config, documents)
        }
        Direction::Export => {
            let ((config, documents), here) = (runtime.block_on(export(url, tenant))?, here()?);
            if is_empty(&config, &documents) {
                return Err("that tenant holds nothing to export; name it with --tenant".into());
            } else if !is_empty(&here.0, &here.1) {
                return Err(format!(
                    "{} already holds data; export into an empty folder with --configdir",
                    folder.display()
                ));
            }
            save(&folder, &config, &documents)?;
            (config.into(), documents)
        }
    };
    print(format_args!(
        "Copied {} and {}. Docroot files stay where they are.\n",
        count(config.keys().count(), "project"),
        count(documents.len(), "stored document")
    ))
}

/// Half an export would make the next one refuse the folder, so a failure leaves it empty.
fn save(folder: &std::path::Path, config: &Config, documents: &[Stored]) -> Result<(), String> {
    let file = folder.join("config.yaml");
    os::replace_private_file(&file, config.text().as_bytes()).map_err(|error| format!("config.yaml: {error}"))?;
    let saved = Sqlite::new(folder)
        .transact(&mut |store| documents.iter().try_for_each(|document| store.put(None, document)).map(|()| true));
    saved.inspect_err(|_| drop(std::fs::remove_file(file))).map_err(|error| error.to_string())
}
