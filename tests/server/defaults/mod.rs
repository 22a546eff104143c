//! With no option given, nothing leaks, nothing is lost, and no answer is wrong.

mod answers;
mod documents;
mod files;
mod packs;
mod teams;

use crate::support::*;

fn bound(sandbox: &Sandbox, folder: &str) -> Client {
    sandbox.stdio(MODERN, &[]).bound(&sandbox.folder(folder))
}

fn rules(client: &mut Client, path: &str) -> String {
    client.call("get_rules", json!({"paths": [path]})).to_string()
}
