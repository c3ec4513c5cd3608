//! A proposal as its sender wrote it, and the ways in which it comes to be trusted.

use std::cell::Cell;

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::result::ActionResult;
use crate::action::proposal::Proposal;
use crate::json::{self, DecodeError, ParseError};
use crate::limits::{MAX_BODY_BYTES, MAX_BODY_DEPTH, MAX_RESULT_BYTES};
use crate::vocabulary::{Environment, Mode};

#[derive(Debug, thiserror::Error)]
pub enum InvalidProposal {
    #[error("a proposal may be 1 MiB at most")]
    TooLarge,
    #[error("a result may be 4 MiB at most, with its proposal")]
    ResultTooLarge,
    #[error("not valid JSON: {0}")]
    Malformed(ParseError),
    #[error("{0}")]
    Invalid(String),
}

impl From<ParseError> for InvalidProposal {
    fn from(error: ParseError) -> Self {
        Self::Malformed(error)
    }
}

impl From<DecodeError> for InvalidProposal {
    fn from(error: DecodeError) -> Self {
        Self::Invalid(error.to_string())
    }
}

/// Well-formed, but nobody has checked that it is true.
#[derive(Clone, Debug)]
pub struct Claim {
    pub(super) proposal: Box<Proposal>,
    pub(super) states_environment: bool,
}

/// What a body said of the fields that a server owns.
#[derive(Debug, Default)]
pub struct ClaimedFields {
    pub adapter_id: Option<String>,
    pub environment: Option<Environment>,
    pub human_hash: Option<String>,
    pub mandate_id: Option<String>,
    pub mode: Option<Mode>,
    pub token_jti: Option<String>,
    pub ts: Option<String>,
}

/// What a cluster knows about a caller, whatever the body says.
#[derive(Debug)]
pub struct VerifiedCaller<'a> {
    pub user_name: &'a str,
    pub token_jti: Option<&'a str>,
    pub may_attest: bool,
    pub environment: Environment,
}

impl Claim {
    /// Reads a proposal, or `{proposal}`.
    pub fn parse(body: &[u8]) -> Result<Self, InvalidProposal> {
        let states_environment = Cell::new(false);
        let note = |field| states_environment.update(|it| it || field == "environment");
        let direct = (body.len() <= MAX_BODY_BYTES).then(|| json::decode_directly(body, &note));
        match direct.flatten() {
            Some(proposal) => Ok(Self { proposal, states_environment: states_environment.get() }),
            None => Self::parse_by_value(body),
        }
    }

    /// Slower, but it reads every form and can say what is wrong.
    fn parse_by_value(body: &[u8]) -> Result<Self, InvalidProposal> {
        Self::of_value(parse_body(body)?)
    }

    /// Reads `{proposal, result}`.
    pub fn parse_with_result(body: &[u8]) -> Result<(Self, ActionResult), InvalidProposal> {
        if body.len() > MAX_RESULT_BYTES {
            return Err(InvalidProposal::ResultTooLarge);
        }
        let mut value = parse_json(body)?;
        let result = take_result(&mut value).ok_or_else(|| {
            InvalidProposal::Invalid("the body must have `proposal` and `result`".to_owned())
        })?;
        Ok((Self::of_value(value)?, result))
    }

    fn of_value(value: Value) -> Result<Self, InvalidProposal> {
        #[derive(Deserialize)]
        struct Wrapped {
            proposal: Proposal,
        }

        let servers_own = ["mandate", "budget", "history", "now", "caller", "earlier"];
        if let Some(key) = servers_own.iter().find(|key| value.get(key).is_some()) {
            return Err(InvalidProposal::Invalid(format!(
                "`{key}` is the server's to supply, not the caller's"
            )));
        }
        let states_environment = states_environment(&value);
        let proposal = unwrap(value, |proposal| Wrapped { proposal })?.proposal;
        Ok(Self { proposal: proposal.into(), states_environment })
    }

    /// For a proposal that an adapter built. It claims no environment.
    pub fn of(proposal: Proposal) -> Self {
        Self { proposal: proposal.into(), states_environment: false }
    }

    pub fn names_a_human(&self) -> bool {
        self.proposal.principal.human_hash.as_ref().is_some_and(|hash| !hash.is_empty())
    }

    pub fn claimed(&self) -> ClaimedFields {
        let Proposal { ts, principal, context, .. } = &*self.proposal;
        ClaimedFields {
            adapter_id: context.adapter_id.clone(),
            // Leaving it out claims nothing, although its default is `prod`.
            environment: self.states_environment.then_some(context.environment),
            human_hash: principal.human_hash.clone(),
            mandate_id: principal.mandate_id.clone(),
            mode: context.mode,
            token_jti: principal.token_jti.clone(),
            ts: (!ts.is_empty()).then(|| ts.clone()),
        }
    }

    /// Puts the action in its namespace's environment. Returns the claimed one, if that is stricter.
    pub(crate) fn move_to(&mut self, environment: Environment) -> Option<Environment> {
        let claimed = std::mem::replace(&mut self.proposal.context.environment, environment);
        (self.states_environment && claimed > environment).then_some(claimed)
    }

    /// Believes all of it, as is right for one's own files.
    pub fn believe(self, now: Timestamp, new_id: impl FnOnce() -> String) -> Box<Proposal> {
        let mut proposal = self.proposal;
        if proposal.id.is_empty() {
            proposal.id = new_id();
        }
        if proposal.ts.is_empty() {
            proposal.ts.reserve(32);
            let printer = const { DateTimePrinter::new().precision(Some(3)) };
            let _ = printer.print_timestamp(&now, &mut proposal.ts);
        }
        proposal.principal.human_hash.take_if(|hash| hash.is_empty());
        proposal
    }

    /// Replaces every field that a server owns. Without a cluster, that is the time and the mode.
    pub fn receive(
        mut self,
        now: Timestamp,
        mode: Mode,
        verified: Option<VerifiedCaller<'_>>,
        new_id: impl FnOnce() -> String,
    ) -> Box<Proposal> {
        let Proposal { ts, principal, context, .. } = &mut *self.proposal;
        ts.clear();
        context.mode = Some(mode);
        if let Some(verified) = verified {
            principal.token_jti = verified.token_jti.map(str::to_owned);
            principal.human_hash.take_if(|_| !verified.may_attest);
            principal.mandate_id = None;
            context.adapter_id = Some(verified.user_name.to_owned());
            context.environment = verified.environment;
        }
        self.believe(now, new_id)
    }
}

pub(super) fn parse_body(body: &[u8]) -> Result<Value, InvalidProposal> {
    if body.len() > MAX_BODY_BYTES {
        return Err(InvalidProposal::TooLarge);
    }
    parse_json(body)
}

fn parse_json(body: &[u8]) -> Result<Value, InvalidProposal> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    Ok(json::parse(body, MAX_BODY_DEPTH)?)
}

/// The `result` that stands beside a `proposal`.
pub(super) fn take_result(body: &mut Value) -> Option<ActionResult> {
    let entries = body.as_object_mut().filter(|it| it.contains_key("proposal"))?;
    Some(ActionResult { value: entries.remove("result")?, unreadable: None })
}

pub(super) fn unwrap<W: DeserializeOwned>(
    value: Value,
    wrap: fn(Proposal) -> W,
) -> Result<W, DecodeError> {
    if value.get("proposal").is_some() {
        json::decode(value)
    } else {
        json::decode(value).map(wrap)
    }
}

pub(super) fn states_environment(value: &Value) -> bool {
    let context = value.get("proposal").unwrap_or(value).get("context");
    context.and_then(|context| context.get("environment")).is_some_and(Value::is_string)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_direct_decoder_agrees_with_the_general_one() {
        let deep = |levels| format!(r#"{{"a":{}{}}}"#, "[".repeat(levels), "]".repeat(levels));
        let values = [
            "null",
            "1",
            "1.0",
            "-1",
            "true",
            r#""prod""#,
            r#""shell""#,
            r#""global""#,
            r#""1.0""#,
            r#""\u0064ev""#,
            "[]",
            "{}",
            r#"["a"]"#,
            r#"{"shell":null}"#,
            r#"{"shadow":null}"#,
            r#"["shell","n","t"]"#,
            r#"{"a":1,"a":2}"#,
            r#"{"environment":"dev"}"#,
            r#"{"writes":true}"#,
            r#""2027-01-01T00:00:00Z""#,
            &deep(61),
            &deep(62),
        ];
        let action = r#""kind":"http","name":"n","target":"t""#;
        let mut accepted = 0;
        for value in values {
            let at_top = ["id", "ts", "schema_version", "principal", "context", "action", "other"]
                .map(|key| format!(r#"{{"action":{{{action}}},"{key}":{value}}}"#));
            let in_action = ["params_redacted", "method", "kind", "other"]
                .map(|key| format!(r#"{{"action":{{{action},"{key}":{value}}}}}"#));
            let in_context = ["environment", "mode", "tags", "cost_estimate", "blast_radius_hints"]
                .map(|key| format!(r#"{{"action":{{{action}}},"context":{{"{key}":{value}}}}}"#));
            let others = [
                format!(r#"{{"action":{value}}}"#),
                format!(r#"{{"action":{{"kind":{value},"name":"n","target":"t"}}}}"#),
                format!(
                    r#"{{"action":{{{action}}},"context":{{"cost_estimate":{{"tokens":{value}}}}}}}"#
                ),
                format!(r#"{{"action":{{{action}}}}} {value}"#),
            ];
            for body in at_top.iter().chain(&in_action).chain(&in_context).chain(&others) {
                accepted += usize::from(is_read_directly(body.as_bytes()));
            }
        }
        assert!(accepted > 30, "{accepted}");
    }

    /// The two use different parsers, so this tries each byte of a body against others.
    #[test]
    fn the_decoders_agree_on_numbers_escapes_and_broken_text() {
        let mut accepted = 0;
        for value in [
            "[0,-0,-0.0,0e0,1E+2,0.1,1e308,5e-324,1e-400]",
            "[9007199254740993,9007199254740993.0,2.2250738585072011e-308]",
            "[18446744073709551615,18446744073709551616]",
            "[-9223372036854775808,-9223372036854775809]",
            "[123456789012345678901234567890.123456789e-5]",
            r#"["\ud83d\uded1\u0000\u00e9\/\\\"\b\f\n\r\t","é🛑"]"#,
            r#"{"a":true,"b":null,"\u0063":[{}]}"#,
        ] {
            let action = r#""kind":"http","name":"n","target":"t""#;
            let body = format!(r#"{{"action":{{{action},"params_redacted":{{"x":{value}}}}}}}"#);
            for at in 0..=body.len() {
                let (before, after) = body.as_bytes().split_at(at);
                for byte in b"09-+.ead\"\\,:[]{} \n\x0c\0\x7f\x80\xff" {
                    for rest in [after, after.get(1..).unwrap_or_default()] {
                        accepted +=
                            usize::from(is_read_directly(&[before, &[*byte], rest].concat()));
                    }
                }
            }
        }
        assert!(accepted > 1000, "{accepted}");
    }

    /// Fails if the general decoder makes something else of the body.
    fn is_read_directly(body: &[u8]) -> bool {
        let [direct, general] =
            [Claim::parse, Claim::parse_by_value].map(|it| format!("{:?}", it(body)));
        assert_eq!(direct, general, "{}", body.escape_ascii());
        json::decode_directly::<Proposal>(body, &|_| {}).is_some()
    }
}
