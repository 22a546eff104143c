//! Gives the build a name for journals, which is a digest of its sources.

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

fn main() -> io::Result<()> {
    // That also makes the compiler notice a new file in the library, which is embedded as a folder.
    println!("cargo::rerun-if-changed=src");
    let mut digest = Sha256::new();
    absorb(Path::new("src"), &mut digest)?;
    let digits = String::from_iter(digest.finalize().iter().take(8).map(|byte| format!("{byte:02x}")));
    println!("cargo::rustc-env=SOURCE_DIGEST={digits}");
    Ok(())
}
