//! A bash command, and through it the files, URLs, SQL and Kubernetes objects that it names.

#![no_main]

use kuberein_fuzz::read;
use kuberein_readers::ActionKind;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|input: &str| {
    read(ActionKind::Shell, "bash", &json!({"command": input}));
});
