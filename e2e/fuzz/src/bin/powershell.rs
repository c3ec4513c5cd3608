//! A PowerShell command.

#![no_main]

use kuberein_fuzz::read;
use kuberein_readers::ActionKind;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|input: &str| {
    read(ActionKind::Shell, "powershell", &json!({"command": input}));
});
