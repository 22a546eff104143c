#![no_main]

use std::sync::{Arc, LazyLock};

use mcp_guide_model::system::{Coverage, walk};

static COVERAGE: LazyLock<Arc<Coverage>> = LazyLock::new(Arc::default);

libfuzzer_sys::fuzz_target!(|choices: &[u8]| walk(&COVERAGE, choices));
