//! A request for approval, as its approvers see it.

use std::io::{self, Write};

use kuberein_decision::approval::{ApproverDecision, ApproverVerdict, Phase, StoredApproval};
use kuberein_engine::text::{clip, listed, printable};

use crate::terminal::{BOLD, DIM, GREEN, RED, YELLOW, paint};

const BRIEF_CHARS: usize = 200;

/// Unless `whole` is set, long parts are cut and a final line says so.
pub fn approval(out: &mut impl Write, approval: &StoredApproval, whole: bool) -> io::Result<()> {
    let StoredApproval { namespace, name, request, decisions, status, .. } = approval;
    let now = jiff::Timestamp::now();
    let state = match status.phase {
        Phase::Pending if now >= status.until => paint(BOLD, Phase::Expired.as_str()),
        Phase::Pending if approval.is_open(now) => {
            paint(YELLOW, format!("pending until {:.0}", status.until))
        }
        Phase::Pending => paint(BOLD, "decided"),
        Phase::Approved | Phase::Denied => {
            paint(BOLD, format!("{} until {:.0}", status.phase.as_str(), status.until))
        }
        phase => paint(BOLD, phase.as_str()),
    };
    writeln!(out, "{} -n {namespace}  {state}", paint(BOLD, name))?;

    let action = &request.action;
    let caller = format!(
        "{} in {}, blast radius {}",
        request.service_account, request.environment, request.blast_radius
    );
    let rows = [
        ("caller", Some(caller)),
        ("action", Some(format!("{} {}", action.kind, action.name))),
        ("method", action.method.clone()),
        ("target", Some(action.target.clone())),
        ("params", action.params.clone()),
        ("intent", request.intent.clone()),
        ("summary", request.summary.clone()),
    ];
    let mut is_cut = false;
    for (label, text) in
        rows.into_iter().chain(request.rules.iter().map(|rule| ("rule", Some(rule.clone()))))
    {
        let Some(text) = text else { continue };
        let shown = clip(&text, if whole { usize::MAX } else { BRIEF_CHARS });
        is_cut |= shown != text;
        writeln!(out, "  {} {}", paint(DIM, format!("{label:<8}")), printable(&shown))?;
    }
    for ask in &request.asks {
        let state = match decisions.get(&ask.name) {
            None => {
                let other =
                    if ask.group.is_some() { ", a different person for each entry" } else { "" };
                format!("needs {}{other}", printable(&listed(ask.deciders(status))))
            }
            Some(ApproverDecision { verdict, by, reason, window, .. }) => {
                let verdict = if *verdict == ApproverVerdict::Approve {
                    paint(GREEN, "approved")
                } else {
                    paint(RED, "denied")
                };
                let seconds = |it: &kuberein_engine::Duration| {
                    it.length.as_secs().min(ask.window_max_seconds.unsigned_abs())
                };
                let window =
                    window.as_ref().map(|it| format!(" for {}s", seconds(it))).unwrap_or_default();
                let reason =
                    reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
                format!("{verdict} by {}", printable(&format!("{by}{window}{reason}")))
            }
        };
        writeln!(out, "  {} {state}", paint(DIM, format!("{:<8}", printable(&ask.name))))?;
    }
    if is_cut {
        writeln!(
            out,
            "  {} kuberein approvals {name} -n {namespace}",
            paint(YELLOW, "cut short; see it whole with")
        )?;
    }
    Ok(())
}
