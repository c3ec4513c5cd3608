//! A request body.

#![no_main]

use kuberein_engine::{Claim, Envelope};
use kuberein_fuzz::{RULES, decide};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let _ = Envelope::parse(body);
    if let Ok(claim) = Claim::parse(body) {
        // A byte order mark sends it to the general decoder, which uses another parser.
        let marked = ["\u{feff}".as_bytes(), body].concat();
        if body.starts_with(b"{") {
            assert_eq!(format!("{:?}", Claim::parse(&marked)), format!("Ok({claim:?})"));
        }
        decide(&RULES, claim);
    }
});
