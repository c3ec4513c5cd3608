//! A compiled automaton, whose scratch space counts against one limit for the whole process.
//!
//! A search builds its DFA as it goes, in a cache that can grow to megabytes. Left to itself, the
//! library keeps one such cache for each pattern and each thread.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use regex_automata::Input;
use regex_automata::meta::{Cache, Regex};
use regex_syntax::hir::Hir;

/// Ordinary patterns stay below this. They have a limit of their own, so that costly ones can't crowd them out.
const SMALL_CACHE_BYTES: usize = 128 << 10;
static SMALL_CACHES: CachePool = CachePool::of(48 << 20);
static LARGE_CACHES: CachePool = CachePool::of(24 << 20);

#[derive(Debug)]
pub struct Matcher {
    regex: Regex,
    idle: Arc<Idle>,
}

/// One cache for each search that has run at the same time as another.
type Idle = Mutex<Vec<CountedCache>>;

struct CachePool {
    most: usize,
    used: AtomicUsize,
    /// Where its caches are kept, oldest first.
    owners: Mutex<VecDeque<Weak<Idle>>>,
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
        Self { regex: regex.expect("an accepted pattern builds"), idle: Arc::default() }
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        let idle = self.idle.lock().pop();
        let mut counted = idle.unwrap_or_else(|| CountedCache {
            cache: Box::new(self.regex.create_cache()),
            bytes: 0,
        });
        let input = Input::new(text).earliest(true);
        let is_match = self.regex.search_half_with(&mut counted.cache, &input).is_some();
        let (old_bytes, old_limit) = (counted.bytes, counted.limit());
        counted.recount();
        let (has_changed, limit) = (counted.bytes != old_bytes, counted.limit());
        self.idle.lock().push(counted);
        if has_changed {
            let is_new = old_bytes == 0 || !std::ptr::eq(limit, old_limit);
            limit.make_room(is_new.then(|| Arc::downgrade(&self.idle)));
        }
        is_match
    }
}

impl CachePool {
    const fn of(most: usize) -> Self {
        Self { most, used: AtomicUsize::new(0), owners: Mutex::new(VecDeque::new()) }
    }

    /// Drops the oldest caches, so that whoever filled the limit first can't keep it for ever.
    fn make_room(&'static self, new_owner: Option<Weak<Idle>>) {
        let mut owners = self.owners.lock();
        if owners.len() == owners.capacity() {
            let mut seen = foldhash::HashSet::default();
            owners.retain(|it| it.strong_count() > 0 && seen.insert(it.as_ptr()));
        }
        owners.extend(new_owner);
        for _ in 0..owners.len() {
            if self.used.load(Ordering::Relaxed) <= self.most {
                break;
            }
            let Some(idle) = owners.pop_front().and_then(|it| it.upgrade()) else { continue };
            idle.lock().retain(|it| !std::ptr::eq(it.limit(), self));
            // It stays in the queue, since a search may have one of its caches out.
            owners.push_back(Arc::downgrade(&idle));
        }
    }
}

impl CountedCache {
    fn limit(&self) -> &'static CachePool {
        if self.bytes <= SMALL_CACHE_BYTES { &SMALL_CACHES } else { &LARGE_CACHES }
    }

    fn recount(&mut self) {
        let bytes = size_of::<Cache>() + self.cache.memory_usage();
        if bytes == self.bytes {
            return;
        }
        self.limit().used.fetch_sub(self.bytes, Ordering::Relaxed);
        self.bytes = bytes;
        self.limit().used.fetch_add(bytes, Ordering::Relaxed);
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
    fn past_the_limit_the_oldest_caches_are_dropped() {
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
        let has_cache = |matcher: &Matcher| !matcher.idle.lock().is_empty();
        assert!(!has_cache(&matchers[0]) && has_cache(&matchers[59]));
    }
}
