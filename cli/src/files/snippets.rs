//! Findings with the text that they are about, in the manner of rustc.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use kuberein_engine::text::{is_unprintable, printable};

use super::diagnostic::Diagnostic;

/// Characters shown on each side of a finding, because minified JSON has very long lines.
const CONTEXT: usize = 100;

pub fn write_diagnostics(out: &mut impl Write, diagnostics: &[Diagnostic]) -> io::Result<()> {
    let renderer = Renderer::styled();
    for diagnostic @ Diagnostic { finding, file, bytes, line, column } in diagnostics {
        let level = if finding.is_error() { Level::ERROR } else { Level::WARNING };
        let title = level.primary_title(printable(&finding.message)).id(finding.code.as_str());
        let place =
            annotate_snippets::Origin::path(printable(&file.name)).line(*line).char_column(*column);
        let mut group = Group::with_title(title);
        let (before, spot, after) = excerpt(diagnostic);
        let is_whole_line = before.chars().count() + 1 == *column;
        if file.text.is_ok() && !(is_whole_line && *bytes != (0..0)) {
            group = group.element(place);
        }
        if *bytes != (0..0) {
            let label = finding.rule_id.as_ref().map(|id| format!("in {}", printable(id)));
            let mark =
                AnnotationKind::Primary.span(before.len()..before.len() + spot.len()).label(label);
            let path = is_whole_line.then(|| printable(&file.name));
            group = group.element(
                Snippet::source(format!("{before}{spot}{after}"))
                    .line_start(*line)
                    .path(path)
                    .annotation(mark),
            );
        }
        writeln!(
            out,
            "{}\n",
            renderer.render(&[group.element(Level::HELP.message(printable(&finding.fix)))])
        )?;
    }
    Ok(())
}

/// The finding's first line, split into before, at and after it, with control characters replaced.
fn excerpt(Diagnostic { file, bytes, .. }: &Diagnostic) -> (String, String, String) {
    let text = file.text.as_deref().unwrap_or_default();
    let on_line = |c: &char| !matches!(c, '\n' | '\r');
    let shown =
        |c: char| if c != '\t' && is_unprintable(c) { char::REPLACEMENT_CHARACTER } else { c };
    let before: Vec<char> = text
        .get(..bytes.start)
        .unwrap_or_default()
        .chars()
        .rev()
        .take_while(on_line)
        .take(CONTEXT)
        .collect();
    let rest: Vec<(usize, char)> = text
        .get(bytes.start..)
        .unwrap_or_default()
        .char_indices()
        .take_while(|(_, c)| on_line(c))
        .take(2 * CONTEXT)
        .collect();
    let part = |is_spot: bool| {
        rest.iter()
            .filter(|(at, _)| (*at < bytes.len()) == is_spot)
            .map(|(_, c)| shown(*c))
            .collect()
    };
    (before.into_iter().rev().map(shown).collect(), part(true), part(false))
}
