fn main() {
    // The library is embedded as a folder, so the compiler would not notice a new file in it.
    println!("cargo::rerun-if-changed=src/library");
}
