//! Values that a field of the five lists is never spelt as, such as `public.Orders` for a table.

use kuberein_readers::{List, plural_name, program_name};

use super::command_lines;
use super::reader::Lint;
use crate::action::field::Type;
use crate::action::lists::path_of;
use crate::finding::Code;
use crate::place::Place;
use crate::predicate::{Leaf, Predicate, Test};
use crate::text::quoted;

pub fn check(Leaf { path, test, .. }: &Leaf, place: &Place, lint: &mut Lint) {
    if path.field.list.is_none() || lint.is_builtin {
        return;
    }
    let (field, is_glob) = (path.field.name(), matches!(test, Test::Glob(_)));
    let contained = test.contained();
    if let Some(part) = contained.filter(|_| matches!(field, "program" | "subcommand")) {
        let message = format!(
            "{} is one word, so `contains` also finds {} inside other words",
            quoted(field),
            quoted(part)
        );
        lint.report(Code::SuspiciousOperand, place, message, "use `equals` or `in`");
    }
    let contained = contained.filter(|_| path.field.holds == Type::Texts);
    for text in test.texts().into_iter().chain(contained).filter(|it| *it != "?") {
        let is_literal = !is_glob || !text.contains(['*', '?', '[']);
        let is_a_name = matches!(field, "program" | "host" | "tables" | "schemas" | "resource")
            || matches!(field, "namespace" | "name") && text != "*";
        let is_a_line = matches!(field, "line" | "bare_line");
        // In `rm *`, it may be the shell's.
        let ends_a_word =
            text.strip_suffix('*').is_some_and(|it| it.ends_with(char::is_alphanumeric));
        let stray_wildcard = (!is_glob
            && (is_a_name && text.contains('*') || is_a_line && ends_a_word))
            .then(|| ("only `glob` reads a `*`", "use `glob`".to_owned()));
        let mistake = stray_wildcard.or_else(|| match is_a_line {
            true => command_lines::mistake(field, text, is_glob),
            false => mistake(field, text, is_literal),
        });
        if let Some((why, fix)) = mistake {
            let message = format!("{} is never {}: {why}", quoted(field), quoted(text));
            lint.report(Code::NeverMatches, place, message, fix);
        }
    }
}

/// Two fields of one list, side by side under `all`, can each hold for a different element.
pub fn check_side_by_side(conditions: &[Predicate], place: &Place, lint: &mut Lint) {
    let column = |condition: &Predicate| match condition {
        Predicate::Leaf(Leaf { path, test, .. })
            if !path.is_relative && !matches!(test, Test::Exists(_)) =>
        {
            Some((path.field.list?, path.field.name()))
        }
        _ => None,
    };
    let columns: Vec<_> = conditions.iter().filter_map(column).collect();
    for list in List::ALL {
        let mut fields = columns.iter().filter(|(it, _)| *it == list).map(|(_, field)| field);
        if let Some((one, other)) =
            fields.next().and_then(|one| Some((one, fields.find(|it| *it != one)?)))
        {
            let message = format!(
                "{} and {} may each hold for a different element",
                quoted(one),
                quoted(other)
            );
            let fix = format!("put both in the `where` of one `some: {}`", path_of(list));
            lint.report(Code::SuspiciousOperand, place, message, fix);
        }
    }
}

/// Why it can't match, and what to do.
fn mistake(field: &str, text: &str, is_literal: bool) -> Option<(&'static str, String)> {
    let instead =
        |why, right: &str| (right != text).then(|| (why, format!("write {}", quoted(right))));
    let lower = text.to_lowercase();
    match field {
        "program" | "piped_from" | "code_from" if text.contains(' ') => {
            Some(("it is one word", "test `subcommand` too, or use `bare_line`".into()))
        }
        "program" | "piped_from" | "code_from" if is_literal => {
            instead("it has no folder, and one spelling", &program_name(text))
        }
        "flags" if !is_literal => None,
        "flags" if text.contains('=') => {
            instead("a flag's value is only in `args` and `line`", text.split('=').next()?)
        }
        "flags" if !text.starts_with(['-', '+', '/']) => {
            Some(("a flag keeps its dashes", "add them, or test `operands`".into()))
        }
        "flags" if is_a_cluster(text) => {
            Some(("such flags are listed one by one", "test each letter with its own dash".into()))
        }
        "subcommand" if text.contains(' ') => {
            Some(("it is only the first operand", "use `bare_line`".into()))
        }
        "operands" | "subcommand" if text.starts_with("--") => {
            Some(("a program's own flags are in `flags`", "test `flags`, or `args`".into()))
        }
        "tables" if text.ends_with(".*") => Some(("it has no schema", "test `schemas`".into())),
        "tables" | "functions" => instead(
            "names are in lower case, and the schema is in `schemas`",
            lower.rsplit('.').next()?,
        ),
        "schemas" => instead("names are in lower case", &lower),
        "host" if text.contains('/') || text.matches(':').count() == 1 => {
            Some(("it has no scheme, port or path", "remove those, or test `url`".into()))
        }
        "host" if text.starts_with('.') => Some((
            "it has no dot at its start",
            format!("use the glob {}", quoted(&format!("*{text}"))),
        )),
        "url" if !text.contains("://") && (is_literal || !may_begin_a_url(text)) => Some((
            "it begins with a scheme, such as `https://` or `ssh://`",
            "write the scheme with its `://`, or test `host`".into(),
        )),
        "url" if is_literal && text.starts_with("http") && text.matches('/').count() == 2 => {
            instead("it has a path", &format!("{text}/"))
        }
        "host" => instead("it is in lower case", &lower),
        "path" if text.starts_with("$HOME") || text.starts_with("${HOME}") => instead(
            "the home folder is `~`",
            &text.replacen("${HOME}", "~", 1).replacen("$HOME", "~", 1),
        ),
        "path"
            if text != "."
                && !text.starts_with(['/', '~', '*', '?', '['])
                && !text.contains(':') =>
        {
            Some((
                "paths are absolute wherever the working folder is known",
                relative_path_fix(text.trim_start_matches("./")),
            ))
        }
        "path" if text.len() > 1 && text.ends_with('/') && !text.ends_with(":/") => Some((
            "a folder has no slash at its end",
            format!(
                "use the globs {} and {}",
                quoted(text.trim_end_matches('/')),
                quoted(&format!("{text}*"))
            ),
        )),
        "folder" if text.len() > 1 && !text.ends_with(":/") => {
            instead("a folder has no slash at its end", text.trim_end_matches('/'))
        }
        "resource" if text.contains('/') => {
            Some(("what follows the slash is in `subresource`", "test that too".into()))
        }
        "resource" if is_literal => instead("it is the plural, in lower case", &plural_name(text)),
        "group" if text == "core" || text == "v1" => instead("the core group is empty", ""),
        "group" => instead("it has no version", text.split('/').next()?),
        _ => None,
    }
}

/// Whether what stands before a glob's first wildcard could be the start of a common scheme, such as `git+ssh`.
fn may_begin_a_url(glob: &str) -> bool {
    const SCHEMES: [&str; 24] = [
        "amqp",
        "amqps",
        "dns",
        "file",
        "ftp",
        "ftps",
        "git",
        "gs",
        "http",
        "https",
        "icmp",
        "mongodb",
        "mysql",
        "postgres",
        "postgresql",
        "redis",
        "rediss",
        "s3",
        "sftp",
        "ssh",
        "tcp",
        "udp",
        "ws",
        "wss",
    ];
    let start = glob.split(['*', '?', '[']).next().unwrap_or_default();
    match start.split_once([':', '+']) {
        Some((scheme, _)) => SCHEMES.contains(&scheme),
        None => SCHEMES.iter().any(|it| it.starts_with(start)),
    }
}

fn relative_path_fix(path: &str) -> String {
    let glob = |path| quoted(&format!("*/{path}"));
    match path.strip_suffix("/*") {
        Some(folder) => {
            format!("use the glob {}, and {} for the folder itself", glob(path), glob(folder))
        }
        None => format!("use the glob {}", glob(path)),
    }
}

/// Such as `-rf`. A few programs have flags of two or three letters, and longer ones are common.
fn is_a_cluster(flag: &str) -> bool {
    const WHOLE: [&str; 12] =
        ["in", "out", "var", "ls", "ok", "or", "not", "and", "cp", "jar", "run", "uri"];
    flag.strip_prefix('-').is_some_and(|it| {
        (2..=3).contains(&it.len())
            && it.bytes().all(|it| it.is_ascii_alphabetic())
            && !WHOLE.contains(&it)
    })
}
