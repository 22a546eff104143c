#![no_main]

libfuzzer_sys::fuzz_target!(|choices: &[u8]| mcp_guide_model::paths::check_parts(choices));
