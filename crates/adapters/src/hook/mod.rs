//! The hooks of Claude Code, Codex, Gemini CLI and Copilot CLI.
//!
//! [`Event::read`] takes what an agent sends, [`Event::answer`] words a ruling so that the agent
//! obeys it, and [`settings`] installs the hook.

mod answer;
mod event;
mod settings;

pub use answer::{can_prompt, denial};
pub use event::{Event, Stage};
pub use settings::{settings, settings_file};
