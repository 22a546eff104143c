//! Copies a config folder into PostgreSQL, or back. Both directions return the numbers of projects and documents.

use std::path::Path;
use std::sync::Arc;

use tokio::runtime::Runtime;

use super::config::Config;
use super::config_file::ConfigFile;
use super::documents::{DocumentStore, Stored};
use super::postgres::{self, Database, Migration, TenantStore};
use super::sqlite::Sqlite;
use super::{ConfigStore, StoreError};
use crate::os;

fn read(folder: &Path) -> Result<(Arc<Config>, Vec<Stored>), String> {
    let read = || Ok::<_, StoreError>((ConfigFile::new(folder).load()?, Sqlite::new(folder).all()?));
    read().map_err(|error| error.to_string())
}

fn is_empty(config: &Config, documents: &[Stored]) -> bool {
    config.text().is_empty() && documents.is_empty()
}

pub(crate) fn import(runtime: &Runtime, folder: &Path, url: &str, tenant: &str) -> Result<(usize, usize), String> {
    let (config, documents) = read(folder)?;
    if is_empty(&config, &documents) {
        return Err(format!("{} holds nothing to import; name the folder with --configdir", folder.display()));
    }
    let database = TenantStore::new(runtime.block_on(Database::open(url, Migration::OnlyIfEmpty))?, tenant);
    database.import(config.clone(), &documents).map_err(|error| error.to_string())?;
    Ok((config.keys().count(), documents.len()))
}

pub(crate) fn export(runtime: &Runtime, folder: &Path, url: &str, tenant: &str) -> Result<(usize, usize), String> {
    let ((config, documents), here) = (runtime.block_on(postgres::export(url, tenant))?, read(folder)?);
    if is_empty(&config, &documents) {
        return Err("that tenant holds nothing to export; name it with --tenant".into());
    } else if !is_empty(&here.0, &here.1) {
        return Err(format!("{} already holds data; export into an empty folder with --configdir", folder.display()));
    }
    let file = folder.join("config.yaml");
    os::replace_private_file(&file, config.text().as_bytes()).map_err(|error| format!("config.yaml: {error}"))?;
    let saved = Sqlite::new(folder)
        .transact(&mut |store| documents.iter().try_for_each(|document| store.put(None, document)).map(|()| true));
    // A failed export removes `config.yaml`, or the next export would refuse the folder.
    saved.inspect_err(|_| drop(std::fs::remove_file(file))).map_err(|error| error.to_string())?;
    Ok((config.keys().count(), documents.len()))
}
