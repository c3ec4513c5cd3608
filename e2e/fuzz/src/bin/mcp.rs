//! What a client or a server sends to the proxy: a line, a body or an event stream.

#![no_main]

use kuberein_adapters::mcp::{EventStream, Frame, Request, ids_in};
use kuberein_adapters::tool_call::{EncodedParts, parse_result};
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    ids_in(input);
    let (mut stream, mut written) = (EventStream::default(), Vec::new());
    let mut events = stream.push(input).unwrap_or_default();
    events.extend(stream.finish());
    events.iter().for_each(|it| it.write(&mut written));
    assert_eq!(
        EventStream::default().push(&written),
        Ok(events),
        "a client would read other events"
    );

    for message in Frame::read(input).iter().flat_map(|it| &it.messages) {
        assert!(!message.text.contains(['\r', '\n']), "it could be read as two messages");
        // A lenient reader stands in for the server.
        let lenient: Value = serde_json::from_str(&message.text).unwrap_or_default();
        match Request::read(message, "shop") {
            Ok(Request::Call(it)) => {
                assert!(!it.call.translate().is_empty(), "nothing would be judged");
                assert!(message.with_arguments(&json!({})).is_some(), "it could not be masked");
                if lenient["method"] == "tools/call" {
                    assert_eq!(lenient["params"]["name"], it.call.tool);
                }
            }
            Ok(_) => assert!(lenient["method"] != "tools/call", "a call would pass unjudged"),
            Err(_) => {}
        }
        let (mut result, mut parts) =
            EncodedParts::take_from(parse_result(&message.text), input.len());
        parts.put_back(&mut result.value, Some("withheld"));
    }
});
