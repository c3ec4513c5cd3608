//! A condition that names files, which an action can spell in other ways: `/home/kim/notes/a` and `~/n*/a` for `~/notes/a`.

use kuberein_readers::List;
use kuberein_readers::path::{
    WILDCARDS, has_wildcard, is_absolute, narrowed, narrowed_to_home, with_tilde,
};

use super::{FieldPath, Test};
use crate::action::field::Slot;

#[derive(Clone, Copy, Debug)]
pub struct NamedPaths {
    /// One of them begins with `~`.
    pub is_in_home: bool,
    /// One begins with `~` or `/`, so that a path with a wildcard can be compared with it.
    pub is_absolute: bool,
    /// One is a glob that begins with `*/`. A relative path is in some folder too.
    pub is_in_any_folder: bool,
}

impl NamedPaths {
    /// `None` unless the test compares a file's path with one of those.
    pub fn of(path: &FieldPath, test: &Test) -> Option<Self> {
        let is_file_path = path.field.list == Some(List::Files) && path.field.name() == "path";
        let texts = is_file_path.then(|| test.texts())?;
        let is_in_home = texts.iter().any(|it| it.starts_with('~'));
        let is_absolute = is_in_home || texts.iter().any(|it| it.starts_with('/'));
        let is_in_any_folder =
            matches!(test, Test::Glob(_)) && texts.iter().any(|it| it.starts_with("*/"));
        (is_absolute || is_in_any_folder).then_some(Self {
            is_in_home,
            is_absolute,
            is_in_any_folder,
        })
    }

    /// As `Leaf::holds`, with each path counting as any file that it could be.
    pub fn holds(self, test: &Test, paths: Slot<'_>, negated: bool) -> bool {
        let is_named = |path: &str| {
            test.passes(Slot::Text(path), negated) != test.is_inverted()
                || self.is_absolute && has_wildcard(path) && could_pass(test, path)
        };
        let passes = |path| match path {
            Slot::Text(path) => {
                let in_home = || {
                    let from_above = has_wildcard(path).then(|| narrowed_to_home(path));
                    with_tilde(path)
                        .into_iter()
                        .chain(from_above.into_iter().flatten())
                        .any(|it| is_named(&it))
                };
                let in_a_folder = || self.is_in_any_folder && matches_in_a_folder(test, path);
                (is_named(path) || self.is_in_home && in_home() || in_a_folder())
                    != test.is_inverted()
            }
            other => test.passes(other, negated),
        };
        paths.reaches(&[], &mut |path| passes(path) != negated) != negated
    }
}

/// Whether the path is relative, and a glob that begins with `*/` would match it below a folder.
fn matches_in_a_folder(test: &Test, path: &str) -> bool {
    let Test::Glob(globs) = test else { return false };
    let mut globs = globs.as_slice().iter().filter(|it| it.as_str().starts_with("*/"));
    !is_absolute(path) && path != "?" && globs.any(|it| it.matches(&format!("./{path}")))
}

/// Whether some file that `pattern` stands for could pass the test.
fn could_pass(test: &Test, pattern: &str) -> bool {
    let start = pattern.split(WILDCARDS).next().unwrap_or_default();
    // If a glob's own wildcard comes first, narrowing changes nothing.
    let toward = |named: &str| named.starts_with(start).then(|| narrowed(pattern, named)).flatten();
    match test {
        Test::Glob(globs) => (globs.as_slice().iter())
            .any(|glob| toward(glob.as_str()).is_some_and(|it| glob.matches(&it))),
        _ => test.texts().into_iter().any(|text| toward(text).is_some_and(|it| it == text)),
    }
}
