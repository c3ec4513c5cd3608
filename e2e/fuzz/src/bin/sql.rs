//! SQL, in every dialect.

#![no_main]

use kuberein_fuzz::read;
use kuberein_readers::ActionKind;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|input: &str| {
    read(ActionKind::Tool, "execute_sql", &json!({"sql": input}));
});
