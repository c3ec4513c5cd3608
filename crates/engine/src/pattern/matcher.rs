//! A compiled automaton, whose scratch space counts against one limit for the whole process.
//!
//! A search builds its DFA as it goes, in a cache that can grow to megabytes. Left to itself, the
//! library keeps one such cache for each pattern and each thread.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use regex_automata::Input;
use regex_automata::meta::{Cache, Regex};
use regex_syntax::hir::Hir;

/// Ordinary patterns stay below this. They have a limit of their own, so that costly ones can't crowd them out.
const SMALL_CACHE_BYTES: usize = 128 << 10;
static SMALL_CACHES: Limit = Limit { most: 48 << 20, used: AtomicUsize::new(0) };
static LARGE_CACHES: Limit = Limit { most: 24 << 20, used: AtomicUsize::new(0) };

#[derive(Debug)]
pub struct Matcher {
    regex: Regex,
    /// One for each search that has run at the same time as another.
    idle: Mutex<Vec<CountedCache>>,
}

struct Limit {
    most: usize,
    used: AtomicUsize,
}

#[derive(Debug)]
struct CountedCache {
    cache: Box<Cache>,
    /// What it has been counted as.
    bytes: usize,
}

impl Matcher {
    /// The caller must have bounded the pattern's size.
    #[expect(clippy::expect_used, reason = "only a size limit fails a build, and there is none")]
    pub fn new(hir: &Hir) -> Self {
        // A full DFA takes longer to build than it saves.
        let config = Regex::config().nfa_size_limit(None).dfa(false).onepass(false);
        let config = config.utf8_empty(hir.properties().is_utf8());
        let regex = Regex::builder().configure(config).build_from_hir(hir);
        Self { regex: regex.expect("an accepted pattern builds"), idle: Mutex::default() }
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        let idle = self.idle.lock().pop();
        let mut counted = idle.unwrap_or_else(|| CountedCache {
            cache: Box::new(self.regex.create_cache()),
            bytes: 0,
        });
        let input = Input::new(text).earliest(true);
        let is_match = self.regex.search_half_with(&mut counted.cache, &input).is_some();
        if counted.recount() {
            self.idle.lock().push(counted);
        }
        is_match
    }
}

impl CountedCache {
    fn limit(&self) -> &'static Limit {
        if self.bytes <= SMALL_CACHE_BYTES { &SMALL_CACHES } else { &LARGE_CACHES }
    }

    /// False if there is no room to keep it.
    fn recount(&mut self) -> bool {
        let bytes = size_of::<Cache>() + self.cache.memory_usage();
        if bytes == self.bytes {
            return true;
        }
        self.limit().used.fetch_sub(self.bytes, Ordering::Relaxed);
        self.bytes = bytes;
        self.limit().used.fetch_add(bytes, Ordering::Relaxed) + bytes <= self.limit().most
    }
}

impl Drop for CountedCache {
    fn drop(&mut self) {
        self.limit().used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_caches_are_kept_only_up_to_the_limit() {
        let hir = regex_syntax::parse(r"(?s)[a-m].{0,60}[0-9]{9}[a-z]*[0-9]+").unwrap();
        let letters = (0..6000_u32)
            .map(|n| b"az"[(n.wrapping_mul(n).wrapping_mul(2_654_435_761) >> 31) as usize]);
        let text: Vec<u8> = letters.chain(*b"0000 ").cycle().take(12_000).collect();
        let matchers: Vec<_> = (0..60).map(|_| Matcher::new(&hir)).collect();
        assert!(matchers.iter().all(|matcher| !matcher.is_match(&text)));
        let kept: Vec<usize> =
            matchers.iter().filter_map(|it| Some(it.idle.lock().first()?.bytes)).collect();
        assert!(
            kept.len() < matchers.len() && kept.iter().all(|it| *it > SMALL_CACHE_BYTES),
            "{kept:?}"
        );
        assert!(kept.iter().sum::<usize>() <= LARGE_CACHES.most);
    }
}
