//! A short list of globs that match every one of many names or targets.

use std::collections::{BTreeMap, BTreeSet};

use kuberein_engine::detect::MARK;
use kuberein_engine::text::is_unprintable;

/// With more than this many left after joining, a list is of no use to its reader.
const MAX_GLOBS: usize = 500;
/// How many are gathered before they are joined, to bound memory.
const MAX_GATHERED: usize = 20_000;
/// Escaping can treble this, and a glob may have 1,024 characters.
const MAX_CHARS: usize = 300;
/// Stands in a pattern for a masked credential, which could be any text.
const MASKED: char = '\0';

/// A text, and whether anything may follow it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Pattern {
    text: String,
    is_exact: bool,
}

pub struct CoveringGlobs {
    /// Patterns are joined only while there are more than this.
    wanted: usize,
    /// Each with the number of actions that it stands for. `None` once there are too many to list.
    patterns: Option<BTreeMap<Pattern, u64>>,
}

pub struct CoveringGlob {
    pub glob: String,
    /// For how many actions, if it also matches more than those.
    pub widened_for: Option<u64>,
}

impl CoveringGlobs {
    pub fn new(wanted: usize) -> Self {
        Self { wanted, patterns: Some(BTreeMap::new()) }
    }

    pub fn add(&mut self, text: &str) {
        if let Some(patterns) = &mut self.patterns {
            *patterns.entry(Pattern::of(text)).or_default() += 1;
            if patterns.len() > MAX_GATHERED {
                self.join();
            }
        }
    }

    /// `None` if only a glob that matches anything would do.
    pub fn finish(mut self) -> Option<Vec<CoveringGlob>> {
        self.join();
        let globs = self.patterns?.into_iter().map(|(pattern, count)| {
            let is_widened = !pattern.is_exact || pattern.text.contains(is_unprintable);
            CoveringGlob { glob: pattern.glob(), widened_for: is_widened.then_some(count) }
        });
        Some(globs.collect::<Vec<_>>()).filter(|it| it.iter().all(|it| it.glob != "*"))
    }

    /// Puts a folder in place of the patterns in it, the deepest and fullest folders first.
    fn join(&mut self) {
        let Some(mut patterns) = self.patterns.take().map(without_covered) else { return };
        let depths: BTreeSet<_> = patterns.keys().map(|it| folders(&it.text).count()).collect();
        for depth in (0..depths.last().copied().unwrap_or_default()).rev() {
            let mut sizes = BTreeMap::<&str, usize>::new();
            for folder in patterns.keys().filter_map(|it| folders(&it.text).nth(depth)) {
                *sizes.entry(folder).or_default() += 1;
            }
            let mut sizes: Vec<_> = sizes.into_iter().filter(|(_, size)| *size > 1).collect();
            sizes.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
            let (mut left, mut joined) = (patterns.len(), Vec::new());
            for (folder, size) in sizes {
                if left > self.wanted {
                    left -= size - 1;
                    joined.push(Pattern { text: folder.to_owned(), is_exact: false });
                }
            }
            for folder in joined {
                patterns.entry(folder).or_default();
            }
            patterns = without_covered(patterns);
        }
        self.patterns = Some(patterns).filter(|it| it.len() <= MAX_GLOBS);
    }
}

/// A prefix sorts just before all that it covers.
fn without_covered(patterns: BTreeMap<Pattern, u64>) -> BTreeMap<Pattern, u64> {
    let mut kept: Vec<(Pattern, u64)> = Vec::new();
    for (pattern, count) in patterns {
        match kept.last_mut() {
            Some((last, total)) if !last.is_exact && pattern.text.starts_with(&last.text) => {
                *total += count;
            }
            _ => kept.push((pattern, count)),
        }
    }
    kept.into_iter().collect()
}

/// Each start of the text that ends in a slash. None is a root, or ends before a URL's host does.
fn folders(text: &str) -> impl Iterator<Item = &str> {
    let after_scheme = text.find("://").map_or(0, |at| at + "://".len());
    let slashes = text.match_indices('/').filter(move |(at, _)| *at >= after_scheme);
    let is_root = |it: &str| it.trim_end_matches('/').chars().last().is_none_or(|c| c == ':');
    slashes.filter_map(|(at, _)| text.get(..=at)).filter(move |it| !is_root(it))
}

impl Pattern {
    /// Leaves open what will differ next time, such as an id or a query.
    fn of(text: &str) -> Self {
        let text = &text.replace(MARK, &MASKED.to_string());
        let before_id = folders(text).map(str::len).find(|start| {
            text.get(*start..).and_then(|it| it.split(['/', '?']).next()).is_some_and(is_id)
        });
        let after_query_mark = text.find('?').filter(|_| text.contains("://")).map(|at| at + 1);
        let too_long = text.char_indices().nth(MAX_CHARS).map(|(at, _)| at);
        let end = [before_id, after_query_mark, too_long].into_iter().flatten().min();
        let text = end.and_then(|end| text.get(..end)).unwrap_or(text);
        Self { text: text.to_owned(), is_exact: end.is_none() }
    }

    fn glob(&self) -> String {
        let mut glob = String::new();
        for c in self.text.chars() {
            match c {
                '*' | '?' | '[' => glob.extend(['[', c, ']']),
                MASKED => glob.push('*'),
                _ if is_unprintable(c) => glob.push('?'),
                _ => glob.push(c),
            }
        }
        glob.extend((!self.is_exact).then_some('*'));
        glob
    }
}

/// A number, a UUID or a hash.
fn is_id(segment: &str) -> bool {
    let is_hex = segment.len() >= 16 && segment.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    is_hex || !segment.is_empty() && segment.chars().all(|c| c.is_ascii_digit())
}
