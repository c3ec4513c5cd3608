//! A cluster's layers and replicas.

use std::io::{self, Write};

use kuberein_engine::text::{counted, listed, printable};
use kuberein_overview::layers::{
    Agents, Disagreements, Layer, Overview, Replica, ShownStop, Source,
};

use crate::terminal::{BOLD, DIM, GREEN, RED, YELLOW, paint};

pub fn overview(
    out: &mut impl Write,
    Overview { stops, layers, others, replicas, agents, notes, without_policy, sees_every_stop }: &Overview,
) -> io::Result<()> {
    for ShownStop { stop, is_in_force } in stops {
        let state =
            if *is_in_force { paint(RED, "Stopped") } else { paint(DIM, "No longer stopped") };
        writeln!(
            out,
            "{state} {}, by the Stop {}: {}",
            stop.describe(),
            printable(&stop.id),
            stop.reason
        )?;
    }
    if !sees_every_stop {
        writeln!(out, "There may be Stops that your roles don't let you see.")?;
    }
    if let Some(namespace) = without_policy {
        writeln!(
            out,
            "{} has no Policy in force, so only the platform's rules apply to it.",
            printable(namespace)
        )?;
    } else if layers.is_empty() {
        writeln!(out, "There is no bundle; is the operator running?")?;
    }
    for Layer { name, status, sources, disagreements, .. } in layers {
        let rules = counted(status.rules.unwrap_or(0) as usize, "rule");
        let hash = status.policy_hash.as_ref().map_or_else(
            || paint(RED, "callers get 503"),
            |hash| format!("hash {}", printable(hash)),
        );
        writeln!(out, "{}  {rules}, {hash}", paint(BOLD, printable(name)))?;
        if let Some(digest) = &status.digest {
            writeln!(out, "  {}", paint(DIM, format!("digest {}", printable(digest))))?;
        }
        if let Some(it) = &status.rollout {
            writeln!(
                out,
                "  candidate {:.12} is {}, hash {}",
                printable(&it.revision),
                it.rollout,
                printable(&it.policy_hash)
            )?;
        }
        if let Some(Disagreements { stricter, looser }) = disagreements {
            writeln!(
                out,
                "    stricter in {stricter} and looser in {looser} verdicts that Events still count"
            )?;
        }
        for it in sources {
            source(out, it)?;
        }
    }
    if !others.is_empty() {
        writeln!(out, "{}", paint(BOLD, "in no layer"))?;
        for it in others {
            source(out, it)?;
        }
    }
    writeln!(
        out,
        "{}{}",
        paint(BOLD, "replicas"),
        if replicas.is_empty() { "  no webhook pod was found" } else { "" }
    )?;
    for Replica { name, is_in_shadow_mode, has_answered, digests, behind } in replicas {
        let state = if !has_answered {
            paint(YELLOW, "can't be asked")
        } else if behind.is_empty() {
            paint(GREEN, "current")
        } else {
            format!("{} on {}", paint(YELLOW, "behind"), printable(&listed(behind)))
        };
        let mode = if *is_in_shadow_mode { ", in shadow mode" } else { "" };
        writeln!(out, "  {} {state}{mode}", printable(name))?;
        for (layer, digest) in
            digests.iter().filter(|(layer, _)| *layer == "platform" || behind.contains(layer))
        {
            writeln!(out, "    {} {}", printable(layer), printable(digest))?;
        }
    }
    if !agents.is_empty() {
        writeln!(out, "{}", paint(BOLD, "agents whose Kubernetes writes are checked"))?;
    }
    for Agents { name, problem } in agents {
        let problem = problem.as_ref().map(|it| paint(RED, format!("  {it}")));
        writeln!(out, "  {name}{}", problem.unwrap_or_default())?;
    }
    for note in notes {
        writeln!(out, "{}: {}", paint(YELLOW, "note"), printable(note))?;
    }
    Ok(())
}

fn source(
    out: &mut impl Write,
    source @ Source { name, status, is_ready }: &Source,
) -> io::Result<()> {
    let detail = source.detail().map(|it| format!("  {}", printable(it))).unwrap_or_default();
    let style = match (is_ready, source.is_dormant()) {
        (false, _) => RED,
        (true, true) => YELLOW,
        (true, false) => GREEN,
    };
    writeln!(out, "  {} {}{detail}", printable(name), paint(style, printable(source.state())))?;
    if let Some(next) = status.as_ref().and_then(|it| it.next_expiry) {
        // With no operator running, nothing turns this into a finding.
        let verb = if next.0 < jiff::Timestamp::now() { "ended" } else { "ends" };
        writeln!(out, "    a rule or an exception in it {verb} at {next}")?;
    }
    for finding in status.iter().flat_map(|status| &status.findings) {
        writeln!(out, "    {}", printable(&finding.to_string()))?;
    }
    Ok(())
}
