//! Gives the build a name for journals, which is a digest of its sources, and a release its layout.

use std::env;
use std::io;
use std::path::Path;

use sha2::{Digest, Sha256};

fn absorb(path: &Path, digest: &mut Sha256) -> io::Result<()> {
    if path.is_file() {
        digest.update(path.to_string_lossy().replace('\\', "/"));
        // Without carriage returns, which a checkout may add.
        digest.update(Vec::from_iter(std::fs::read(path)?.into_iter().filter(|byte| *byte != b'\r')));
        return Ok(());
    }
    let mut entries = std::fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| absorb(entry, digest))
}

/// Keeps the code that every start runs together: docs/performance.md. It changes no behaviour.
fn lay_out_code() -> io::Result<()> {
    let variable = |name| env::var(name).unwrap_or_default();
    let (linker, flags) = (variable("RUSTC_LINKER"), variable("CARGO_ENCODED_RUSTFLAGS"));
    // GNU ld and lld, which zig uses, read such a script. A linker of the user's choice may not.
    let is_usual_linker = linker.contains("zigcc") || (linker.is_empty() && !flags.contains("link"));
    if variable("PROFILE") == "release" && variable("TARGET") == "x86_64-unknown-linux-gnu" && is_usual_linker {
        println!("cargo::rustc-link-arg-bins=-T{}", std::path::absolute("src/hot-code.ld")?.display());
    }
    Ok(())
}

fn main() -> io::Result<()> {
    // That also makes the compiler notice a new file in the library, which is embedded as a folder.
    println!("cargo::rerun-if-changed=src");
    let mut digest = Sha256::new();
    absorb(Path::new("src"), &mut digest)?;
    let digits = String::from_iter(digest.finalize().iter().take(8).map(|byte| format!("{byte:02x}")));
    println!("cargo::rustc-env=SOURCE_DIGEST={digits}");
    lay_out_code()
}
