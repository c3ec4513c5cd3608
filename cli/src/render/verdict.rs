//! A verdict and its hits.

use std::io::{self, Write};

use kuberein_engine::text::{clip, printable};
use kuberein_engine::{Mode, Proposal, Verdict};

use super::decision;
use crate::terminal::{BOLD, DIM, paint};

pub fn verdict(out: &mut dyn Write, proposal: &Proposal, verdict: &Verdict<'_>) -> io::Result<()> {
    let action = &proposal.action;
    let (name, target) = (clip(&action.name, 120), clip(&action.target, 200));
    let environment = proposal.context.environment;
    writeln!(
        out,
        "{}  {} {} on {} in {environment}",
        decision(verdict.decision),
        action.kind,
        printable(&name),
        printable(&target)
    )?;
    for hit in &verdict.hits {
        let shadow = if hit.mode == Mode::Shadow { paint(DIM, " (shadow)") } else { String::new() };
        writeln!(
            out,
            "  {} {}{shadow}: {}",
            paint(BOLD, hit.rule_id),
            hit.verdict,
            printable(hit.message.trim_end())
        )?;
        if let Some(fix) = &hit.fix {
            writeln!(out, "    fix: {}", printable(fix.trim_end()))?;
        }
    }
    for found in &verdict.findings {
        writeln!(
            out,
            "  found {} at {} ({})",
            printable(&found.category),
            if found.place.is_empty() { "the top level" } else { &found.place },
            printable(&found.detector)
        )?;
    }
    if let Some(masked) = verdict.masked_params.as_deref().or(verdict.masked_result.as_ref()) {
        writeln!(out, "  use instead: {}", printable(&clip(&masked.to_string(), 2000)))?;
    }
    if verdict.would_decision != verdict.decision {
        writeln!(out, "  with shadow rules enforced: {}", decision(verdict.would_decision))?;
    }
    writeln!(
        out,
        "  {}",
        paint(
            DIM,
            format!("blast radius {}, policy hash {}", verdict.blast_radius, verdict.policy_hash)
        )
    )
}
