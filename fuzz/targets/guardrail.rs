#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| mcp_guide_fuzz::guardrail(text));
