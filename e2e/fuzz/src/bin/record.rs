//! A log, as `verify` and `diff` read it.

#![no_main]

use kuberein_engine::Stack;
use kuberein_engine::replay::Replay;
use kuberein_fuzz::RULES;
use kuberein_record::{Verifier, each_line};

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let (mut verifier, nothing) = (Verifier::new(Vec::new()), Stack::default());
    let replay = Replay::new(&nothing, &RULES);
    let _ = each_line(log, |_, line| {
        let Some(line) = line else { return };
        verifier.add(&line, String::new);
        if let Ok(recorded) = kuberein_record::read_verdict(line.entry.get()) {
            replay.of_record(&recorded);
        }
    });
    verifier.finish(false);
});
