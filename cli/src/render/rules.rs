//! The rules in force for a caller.

use std::io::{self, Write};

use kuberein_engine::Mode;
use kuberein_engine::text::{counted, printable};
use kuberein_overview::rules::{LayerDefault, RuleInForce, RulesInForce};

use super::decision;
use crate::terminal::{BOLD, DIM, YELLOW, paint};

pub fn rules(out: &mut impl Write, all: &RulesInForce) -> io::Result<()> {
    writeln!(out, "Rules for {}, hash {}", all.caller(), all.policy_hash)?;
    for LayerDefault { layer, default_verdict } in &all.layers {
        let count = counted(all.of_layer(*layer).filter(|it| !it.rule.disabled).count(), "rule");
        writeln!(out, "{}  {count}, otherwise {}", paint(BOLD, layer), decision(*default_verdict))?;
        for it in all.of_layer(*layer) {
            rule(out, it)?;
        }
    }
    for note in &all.notes {
        writeln!(out, "{}: {}", paint(YELLOW, "note"), printable(note))?;
    }
    Ok(())
}

fn rule(out: &mut impl Write, in_force: &RuleInForce) -> io::Result<()> {
    let rule = &in_force.rule;
    let verdict = match (rule.disabled, rule.mode) {
        (true, _) => paint(DIM, "disabled"),
        (false, Mode::Shadow) => format!("{} in shadow", decision(rule.verdict)),
        (false, Mode::Enforce) => decision(rule.verdict),
    };
    writeln!(out, "  {} {verdict}: {}", paint(BOLD, &rule.rule_id), printable(&rule.name))?;
    writeln!(out, "    {}", paint(DIM, printable(&in_force.terms().join("; "))))?;
    for change in in_force.changes() {
        writeln!(out, "    {}", paint(YELLOW, printable(&change)))?;
    }
    Ok(())
}
