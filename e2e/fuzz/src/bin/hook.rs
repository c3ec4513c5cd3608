//! What a coding agent sends to a hook.

#![no_main]

use kuberein_adapters::hook::{Event, Stage};
use kuberein_adapters::tool_call::{Ruling, Source};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for source in [Source::ClaudeCode, Source::Codex, Source::Gemini, Source::Copilot] {
        let Ok(mut event) = Event::read(source, input) else { return };
        assert!(!event.call.translate().is_empty(), "nothing would be judged");
        let answer = event.answer(Ruling::of_failure("no", false));
        assert!(
            answer.is_some() || matches!(event.stage, Stage::AfterFailure),
            "a refusal would go unsaid"
        );
    }
});
