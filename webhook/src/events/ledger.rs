//! Which Events exist, what each has counted, and which is next to be written. Pure, and bounded.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use kuberein_cluster::event::EventDetails;
use kuberein_crds::API_VERSION;
use kuberein_decision::policy::ObjectRef;

use super::observation::{Entry, Reason};

const MAX_LINES: usize = 20_000;
/// The rest is kept for urgent ones.
const MAX_ROUTINE_LINES: usize = MAX_LINES * 19 / 20;
/// For one object and reason, at each level of detail: this many new Events at once, then one per `REFILL`.
const BURST: u32 = 40;
const REFILL: Duration = Duration::from_secs(5);
/// An Event's count is rewritten after 1 s, then less and less often, down to this.
const SLOWEST_RECOUNT: Duration = Duration::from_secs(8);
const IDLE: Duration = Duration::from_secs(600);
const MAX_FAILURES: u32 = 8;
/// While urgent Events wait, routine ones get one write in this many.
const ROUTINE_SHARE: u64 = 4;

/// An object's uid and a reason.
type Topic = (String, Reason);
type Key = (Topic, String);
/// The lines with something unwritten, soonest first. The number breaks ties.
type Queue = BTreeMap<(Instant, u64), Key>;

#[derive(Default)]
pub struct Ledger {
    topics: HashMap<Topic, Lines>,
    size: usize,
    /// Those that say `Allowed` queue apart, so that they hold up none that somebody must see.
    routine: Queue,
    urgent: Queue,
    writes: u64,
    scheduled: u64,
    swept: Option<Instant>,
}

struct Lines {
    regarding: Arc<ObjectRef>,
    by_note: HashMap<String, Line>,
    /// For each level of detail but the last, when its allowance will be full again.
    full_at: [Instant; 2],
}

/// One Event.
struct Line {
    name: Option<String>,
    count: u64,
    written: u64,
    first: Timestamp,
    last: Timestamp,
    /// No write before this.
    rested_at: Instant,
    pause: Duration,
    failures: u32,
}

pub struct Write {
    pub notice: EventDetails,
    /// `None` if the Event has yet to be created.
    pub name: Option<String>,
    pub count: u64,
    pub first: Timestamp,
    pub last: Timestamp,
    key: Key,
}

impl Ledger {
    /// False if there is no room to count it.
    pub fn count(&mut self, entry: &Entry<'_>, now: Instant, time: Timestamp) -> bool {
        let topic = (entry.regarding.uid.clone(), entry.reason);
        let has_room =
            self.size < if entry.reason == Reason::Allowed { MAX_ROUTINE_LINES } else { MAX_LINES };
        let lines = self.topics.entry(topic.clone()).or_insert_with(|| Lines {
            regarding: Arc::clone(entry.regarding),
            by_note: HashMap::new(),
            full_at: [now; 2],
        });
        let fits = |(level, note): &(usize, &String)| {
            lines.by_note.contains_key(*note) || has_room && lines.allows(*level, now)
        };
        let Some((level, note)) = entry.notes.iter().enumerate().find(fits) else { return false };
        let line = lines.by_note.entry(note.clone()).or_insert_with(|| {
            self.size += 1;
            lines
                .full_at
                .get_mut(level)
                .into_iter()
                .for_each(|full_at| *full_at = now.max(*full_at) + REFILL);
            Line {
                name: None,
                count: 0,
                written: 0,
                first: time,
                last: time,
                rested_at: now,
                pause: Duration::ZERO,
                failures: 0,
            }
        });
        let was_settled = line.count == line.written;
        (line.count, line.last) = (line.count + 1, time);
        if was_settled {
            let at = line.rested_at.max(now);
            self.schedule(at, (topic, note.clone()));
        }
        true
    }

    /// With no `due_by`, the next whether or not it is due.
    pub fn next_write(&mut self, due_by: Option<Instant>) -> Option<Write> {
        let next = |queue: &mut Queue| {
            let next =
                queue.first_entry().filter(|next| due_by.is_none_or(|now| next.key().0 <= now));
            next.map(|next| next.remove())
        };
        self.writes += 1;
        let key = match self.writes.is_multiple_of(ROUTINE_SHARE) {
            true => next(&mut self.routine).or_else(|| next(&mut self.urgent)),
            false => next(&mut self.urgent).or_else(|| next(&mut self.routine)),
        }?;
        let (topic @ (_, reason), note) = &key;
        let lines = self.topics.get(topic)?;
        let Line { name, count, first, last, .. } = lines.by_note.get(note)?;
        let notice = EventDetails {
            regarding: reference(&lines.regarding),
            is_warning: reason.is_warning(),
            reason: reason.as_str(),
            note: note.clone(),
        };
        Some(Write { notice, name: name.clone(), count: *count, first: *first, last: *last, key })
    }

    /// `name` is the Event's if the write worked. Returns how many counts are given up for lost.
    pub fn settle(
        &mut self,
        Write { key, count, .. }: Write,
        name: Option<String>,
        now: Instant,
    ) -> u64 {
        let Some(line) =
            self.topics.get_mut(&key.0).and_then(|lines| lines.by_note.get_mut(&key.1))
        else {
            return 0;
        };
        let mut lost = 0;
        if name.is_some() {
            (line.name, line.written, line.failures) = (name, count, 0);
        } else if line.failures + 1 < MAX_FAILURES {
            line.failures += 1;
        } else {
            (lost, line.count, line.failures) = (line.count - line.written, line.written, 0);
        }
        line.pause = (line.pause * 2).clamp(Duration::from_secs(1), SLOWEST_RECOUNT);
        line.rested_at = now + line.pause;
        if line.count > line.written {
            let at = line.rested_at;
            self.schedule(at, key);
        }
        lost
    }

    /// For a namespace that takes no more Events. Returns how many counts are lost.
    pub fn forget_namespace(&mut self, namespace: Option<&str>) -> u64 {
        let gone =
            self.topics.extract_if(|_, lines| lines.regarding.namespace.as_deref() == namespace);
        let gone: Vec<Line> = gone.flat_map(|(_, lines)| lines.by_note.into_values()).collect();
        self.size -= gone.len();
        for queue in [&mut self.routine, &mut self.urgent] {
            queue.retain(|_, (topic, _)| self.topics.contains_key(topic));
        }
        gone.iter().map(|line| line.count - line.written).sum()
    }

    pub fn forget_idle(&mut self, now: Instant) {
        if self.swept.is_some_and(|swept| now < swept + IDLE / 60) {
            return;
        }
        // When it is nearly full, what is written makes room at once.
        let idle = if self.size > MAX_LINES * 9 / 10 { Duration::ZERO } else { IDLE };
        self.topics.retain(|_, lines| {
            lines
                .by_note
                .retain(|_, line| line.count > line.written || now < line.rested_at + idle);
            !lines.by_note.is_empty()
        });
        self.size = self.topics.values().map(|lines| lines.by_note.len()).sum();
        self.swept = Some(now);
    }

    fn schedule(&mut self, at: Instant, key: Key) {
        self.scheduled += 1;
        let ((_, reason), _) = key;
        let queue = if reason == Reason::Allowed { &mut self.routine } else { &mut self.urgent };
        queue.insert((at, self.scheduled), key);
    }
}

impl Lines {
    fn allows(&self, level: usize, now: Instant) -> bool {
        self.full_at.get(level).is_none_or(|full_at| *full_at < now + REFILL * BURST)
    }
}

fn reference(ObjectRef { kind, namespace, name, uid }: &ObjectRef) -> ObjectReference {
    ObjectReference {
        api_version: Some(if *kind == "ServiceAccount" { "v1" } else { API_VERSION }.to_owned()),
        kind: Some((*kind).to_owned()),
        namespace: namespace.clone(),
        name: Some(name.clone()),
        uid: Some(uid.clone()),
        ..ObjectReference::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(ledger: &mut Ledger, uid: &str, detail: usize, now: Instant) -> bool {
        let regarding = Arc::new(ObjectRef { uid: uid.to_owned(), ..ObjectRef::default() });
        let notes =
            [format!("action {detail}"), "further actions".to_owned(), "further".to_owned()];
        ledger.count(
            &Entry { regarding: &regarding, reason: Reason::Blocked, notes },
            now,
            Timestamp::UNIX_EPOCH,
        )
    }

    fn drain(ledger: &mut Ledger, now: Instant) -> Vec<(String, u64)> {
        let mut written = Vec::new();
        while let Some(write) = ledger.next_write(Some(now)) {
            written.push((write.notice.note.clone(), write.count));
            ledger.settle(write, Some("name".to_owned()), now);
        }
        written
    }

    #[test]
    fn repeats_raise_one_count_after_a_pause() {
        let (mut ledger, now) = (Ledger::default(), Instant::now());
        (0..3).for_each(|_| assert!(count(&mut ledger, "a", 0, now)));
        assert_eq!(drain(&mut ledger, now), [("action 0".to_owned(), 3)]);
        count(&mut ledger, "a", 0, now);
        assert_eq!(drain(&mut ledger, now), []);
        assert_eq!(drain(&mut ledger, now + Duration::from_secs(1)), [("action 0".to_owned(), 4)]);
    }

    #[test]
    fn a_flood_of_distinct_actions_is_all_counted_in_few_events_and_spares_other_callers() {
        let (mut ledger, now) = (Ledger::default(), Instant::now());
        (0..10_000).for_each(|detail| assert!(count(&mut ledger, "flood", detail, now)));
        count(&mut ledger, "quiet", 77_777, now);
        let written = drain(&mut ledger, now);
        assert_eq!(written.len(), BURST as usize + 2);
        assert_eq!(written.iter().map(|(_, count)| count).sum::<u64>(), 10_001);
        assert_eq!(written.last().unwrap().0, "action 77777");
    }

    fn count_allowed(ledger: &mut Ledger, namespace: &str, caller: usize, now: Instant) {
        let (namespace, uid) = (Some(namespace.to_owned()), format!("{namespace}/{caller}"));
        let regarding = Arc::new(ObjectRef { namespace, uid, ..ObjectRef::default() });
        let notes = ["allowed"; 3].map(str::to_owned);
        assert!(ledger.count(
            &Entry { regarding: &regarding, reason: Reason::Allowed, notes },
            now,
            Timestamp::UNIX_EPOCH
        ));
    }

    #[test]
    fn a_block_is_written_before_a_backlog_of_allows_which_is_not_starved() {
        let (mut ledger, now) = (Ledger::default(), Instant::now());
        (0..1000).for_each(|caller| count_allowed(&mut ledger, "busy", caller, now));
        (0..6).for_each(|detail| assert!(count(&mut ledger, "a", detail, now)));
        let notes: Vec<_> = drain(&mut ledger, now).into_iter().map(|(note, _)| note).collect();
        assert_eq!(notes[..5], ["action 0", "action 1", "action 2", "allowed", "action 3"]);
        assert_eq!(notes.len(), 1006);
    }

    #[test]
    fn a_namespace_that_is_gone_is_not_tried_again() {
        let (mut ledger, now) = (Ledger::default(), Instant::now());
        (0..100).for_each(|caller| count_allowed(&mut ledger, "gone", caller, now));
        count_allowed(&mut ledger, "kept", 0, now);
        assert_eq!(ledger.forget_namespace(Some("gone")), 100);
        assert_eq!(drain(&mut ledger, now).len(), 1);
    }

    #[test]
    fn what_finds_no_room_or_is_never_written_is_reported_lost() {
        let (mut ledger, now) = (Ledger::default(), Instant::now());
        (0..MAX_LINES).for_each(|caller| assert!(count(&mut ledger, &caller.to_string(), 0, now)));
        assert!(!count(&mut ledger, "one too many", 0, now));

        let mut lost = 0;
        while let Some(write) = ledger.next_write(None) {
            lost += ledger.settle(write, None, now);
        }
        assert_eq!(lost, MAX_LINES as u64);
        ledger.forget_idle(now + IDLE);
        assert!(count(&mut ledger, "one too many", 0, now + IDLE));
    }
}
