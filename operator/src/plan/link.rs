//! Linking a layer's revisions under its parent layers.

use kuberein_engine::{Linked, Scope, Source, Stack};

use super::ActiveRevision;

/// Links `sources` and the `previous` states as one layer. Sources whose revision is lost are left
/// out.
pub fn link(
    scope: &Scope,
    sources: &[ActiveRevision],
    previous: &[Vec<ActiveRevision>],
    parents: &Stack,
) -> Linked {
    fn named<'a>(scope: &Scope, state: &'a [ActiveRevision]) -> Vec<(String, &'a Source)> {
        let named = |active: &'a ActiveRevision| {
            Some((scope.source_label(&active.pointer.name), active.source()?))
        };
        state.iter().filter_map(named).collect()
    }
    let previous: Vec<_> = previous.iter().map(|state| named(scope, state)).collect();
    parents.link(scope.layer(), &named(scope, sources), &previous)
}
