//! A call of an MCP server's tool or of a coding agent's own, and the ruling on it.
//!
//! `kuberein proxy` and `kuberein hook` put a [`Question`] to a pipeline in their own process, or
//! send it to a webhook as JSON. Either way the same code translates it and words the [`Ruling`].

mod names;
mod patch;
mod result;
mod ruling;
mod tools;

use std::sync::Arc;

use kuberein_decision::Submission;
use kuberein_engine::{ActionResult, Kind, MAX_BODY_BYTES, MAX_BODY_DEPTH, MAX_RESULT_BYTES, json};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use result::is_stand_in;
pub use result::{EncodedParts, parse_result};
pub use ruling::{Permission, Ruling};

use crate::translation::{Translation, action};

/// The name of the action for an MCP resource.
pub const READ_RESOURCE: &str = "resources/read";
/// A call and its result, with room for the rest.
pub const MAX_QUESTION_BYTES: usize = MAX_RESULT_BYTES + 2 * MAX_BODY_BYTES;
pub const MAX_QUESTION_DEPTH: usize = MAX_BODY_DEPTH + 4;
/// For a name or a folder, which each action of a call has a copy of.
const MAX_NAME_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    #[default]
    Mcp,
    ClaudeCode,
    Codex,
    Gemini,
    Copilot,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ToolCall {
    pub source: Source,
    pub tool: String,
    /// The MCP server, if it is known apart from the tool's name.
    pub server: Option<String>,
    pub input: Map<String, Value>,
    pub cwd: String,
    pub home: String,
    pub workspace: Option<String>,
    /// Why it can't be told what the call does, if it can't.
    pub unreadable: Option<String>,
}

/// Whether a call may go ahead or, with a `result`, whether that may be shown.
#[derive(Serialize, Deserialize)]
pub struct Question {
    pub call: Arc<ToolCall>,
    pub result: Option<Arc<ActionResult>>,
    /// The call has been let through, and comes again with input that its server asked for. It is decided as a dry run.
    pub is_later_round: bool,
}

/// Which of an MCP server's tools are blocked whatever their arguments. The answer is a list of booleans.
#[derive(Serialize, Deserialize)]
pub struct ToolList {
    pub server: String,
    pub tools: Vec<String>,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Mcp => "mcp-proxy",
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
        }
    }

    fn adapter(self) -> String {
        format!("{}/1", self.name())
    }
}

impl ToolCall {
    /// Takes the input from the text of a JSON object.
    pub fn with_input(mut self, text: &str) -> Self {
        let parsed =
            (text.len() <= MAX_BODY_BYTES).then(|| json::parse(text.as_bytes(), MAX_BODY_DEPTH));
        match parsed {
            Some(Ok(Value::Object(input))) => self.input = input,
            Some(Ok(Value::Null)) => {}
            Some(Ok(_)) => self.unreadable = Some("the tool's input is not an object".to_owned()),
            Some(Err(error)) => {
                self.unreadable = Some(format!("the tool's input is not valid JSON: {error}"))
            }
            None => self.unreadable = Some("the tool's input is larger than 1 MiB".to_owned()),
        }
        self
    }

    /// One action for each file or address that it names; so never none.
    pub fn translate(&self) -> Vec<Translation> {
        let names = [&self.tool, &self.cwd, &self.home]
            .into_iter()
            .chain(&self.server)
            .chain(&self.workspace);
        let is_too_long = names.map(String::len).any(|it| it > MAX_NAME_BYTES);
        let actions = match &self.unreadable {
            Some(why) => Err(why.clone()),
            None if is_too_long => Err("a name or a folder is longer than 4 KiB".to_owned()),
            None => tools::actions(self),
        };
        let mut actions = actions.unwrap_or_else(|why| vec![self.as_unreadable(why)]);
        let is_one = actions.len() == 1;
        for action in &mut actions {
            action.adapted.can_mask &= is_one;
            action.proposal.context.workspace =
                self.workspace.clone().filter(|it| !it.is_empty() && !is_too_long);
        }
        actions
    }

    fn as_unreadable(&self, why: String) -> Translation {
        let tool = kuberein_engine::text::clip(&self.tool, 200);
        let action = match &self.server {
            Some(server) => action(Kind::McpTool, &tool, format!("mcp:{server:.200}"), Value::Null),
            None => action(
                Kind::Custom,
                &format!("{}.{tool}", self.source.name()),
                String::new(),
                Value::Null,
            ),
        };
        Translation::unreadable(&self.source.adapter(), action, why)
    }
}

impl Question {
    /// `bytes` is the size of all of it. `can_prompt` is whether the agent can ask its user.
    pub fn submissions(
        &self,
        human: Option<&str>,
        bytes: usize,
        can_prompt: bool,
    ) -> Vec<Submission> {
        let mut actions = self.call.translate();
        if self.result.is_some() {
            // There is one result to mask, however many files a patch has touched.
            actions = actions.into_iter().reduce(Translation::also_read_like).into_iter().collect();
        }
        let submit = |mut action: Translation| {
            action.adapted.can_prompt = can_prompt;
            action.adapted.is_later_round = self.is_later_round;
            Submission { result: self.result.clone(), ..action.submit(human, bytes) }
        };
        actions.into_iter().map(submit).collect()
    }
}

impl ToolList {
    /// A longer list is asked about in parts.
    pub const MAX_TOOLS: usize = 200;

    pub fn submissions(&self, human: Option<&str>) -> Vec<Submission> {
        let call = |tool: &String| ToolCall {
            tool: tool.clone(),
            server: Some(self.server.clone()),
            ..ToolCall::default()
        };
        self.tools
            .iter()
            .flat_map(|it| call(it).translate())
            .map(|it| it.submit(human, 0))
            .collect()
    }
}
