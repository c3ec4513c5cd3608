//! A `match`, then a line for it to look at.

#![no_main]

use kuberein_engine::has_errors;
use kuberein_fuzz::{about, decide, link, policy};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (source, text) = input.rsplit_once('\n').unwrap_or((input, ""));
    let (stack, findings) = link(policy([json!({"match": source, "on_error": "block"})]));
    if !has_errors(&findings) {
        decide(&stack, about(text));
    }
});
