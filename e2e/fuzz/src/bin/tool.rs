//! A tool's name, and on each further line one argument's key and its value.

#![no_main]

use kuberein_fuzz::read;
use kuberein_readers::ActionKind;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (name, rest) = input.split_once('\n').unwrap_or((input, ""));
    let argument = |(key, text): (&str, &str)| {
        (key.to_owned(), serde_json::from_str(text).unwrap_or_else(|_| json!(text)))
    };
    let params: serde_json::Map<_, _> =
        rest.lines().filter_map(|it| it.split_once(' ')).map(argument).collect();
    read(ActionKind::Tool, name, &params.into());
});
