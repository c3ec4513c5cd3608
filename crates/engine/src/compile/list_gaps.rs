//! Values in the five lists that can match, and that miss what their author most likely means.

use std::collections::HashSet;

use kuberein_readers::path::with_tilde;

use super::nesting::Position;
use super::reader::Lint;
use crate::finding::Code;
use crate::place::Place;
use crate::predicate::{Leaf, Test};
use crate::text::quoted;

/// What the value misses, and what to do.
type Gap = (&'static str, String);

pub fn check(
    leaf @ Leaf { path, test, .. }: &Leaf,
    place: &Place,
    position: Position,
    lint: &mut Lint,
) {
    // A gap in an allow list stops too much, which its author soon sees.
    let is_allow_list = leaf.is_allow_list(position.negated) != position.is_under_not;
    if path.field.list.is_none() || lint.is_builtin || is_allow_list {
        return;
    }
    let (texts, is_glob) = (test.texts(), matches!(test, Test::Glob(_)));
    let listed: HashSet<_> = texts.iter().copied().collect();
    let contained = if let Test::Contains(value) = test { value.as_str() } else { None };
    for text in texts.iter().copied().chain(contained) {
        let gap = match path.field.name() {
            "path" if contained.is_some() => text
                .starts_with('~')
                .then(|| ("a path that spells out the home folder", "use `glob`".to_owned())),
            "path" => in_path(text, is_glob, &listed),
            "line" | "bare_line" => in_line(text),
            "operands" | "args" if !is_glob && text.contains(' ') => Some((
                "words that are not quoted together",
                "test `line`, or each word by itself".into(),
            )),
            _ => None,
        };
        if let Some((missed, fix)) = gap {
            lint.report(
                Code::SuspiciousOperand,
                place,
                format!("{} misses {missed}", quoted(text)),
                fix,
            );
        }
    }
}

fn in_path(text: &str, is_glob: bool, listed: &HashSet<&str>) -> Option<Gap> {
    let add = |missed, other: &str| {
        (!listed.contains(other)).then(|| (missed, format!("list {} too", quoted(other))))
    };
    if !is_glob && text.contains('*') && text != "/*" {
        return Some((
            "the files that a wildcard would match, because only `glob` reads a `*`",
            "use `glob`".into(),
        ));
    }
    let in_home = with_tilde(text).filter(|it| it != "~");
    let folder =
        text.strip_suffix("/*").or(text.strip_suffix("/**")).filter(|it| !matches!(*it, "" | "*"));
    let shallow = text.contains("/**/").then(|| text.replace("/**/", "/"));
    (in_home.and_then(|it| add("a command that writes the home folder as `~`", &it)))
        .or_else(|| add("the folder itself, as in `rm -r`", folder?))
        .or_else(|| {
            add("a file with no folder in between, because `**` is only `*` here", &shallow?)
        })
}

fn in_line(text: &str) -> Option<Gap> {
    let begins_with_assignment = text.split([' ', '*']).next().is_some_and(|it| it.contains('='));
    let has_syntax = text.contains(['|', '$', '\'', '"'])
        || [" && ", " >", "; "].iter().any(|it| text.contains(it));
    (has_syntax || begins_with_assignment).then(|| {
        let fix = "a line is one command's words; test `piped_from` for a pipe, or `derived.files` for a redirection";
        ("the shell's own quotes, variables, pipes and redirections", fix.to_owned())
    })
}
