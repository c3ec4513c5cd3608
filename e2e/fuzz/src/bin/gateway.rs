//! Lines for the method, host, path and content type, and then the body.

#![no_main]

use kuberein_adapters::gateway;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let parts: Vec<_> = input.splitn(5, |byte| *byte == b'\n').collect();
    let [method, host, path, kind, body] = parts[..] else { return };
    let request = http::Request::get("/v1/authz-with-body")
        .header("x-forwarded-proto", "https")
        .header("x-forwarded-method", method)
        .header("x-forwarded-host", host)
        .header("x-forwarded-uri", path)
        .header("content-type", kind);
    if let Ok(request) = request.body(()) {
        let actions = gateway::translate(&request.into_parts().0, Some(body));
        assert!(!actions.is_empty(), "nothing would be judged");
    }
});
