//! What a change to Mandates or to Namespace labels does, though no rule differs.

use std::collections::BTreeSet;
use std::sync::Arc;

use kuberein_engine::Scope;
use kuberein_engine::replay::CallerOnFile;
use kuberein_engine::text::{listed, printable};
use kuberein_engine::{Caller, Difference, Direction, Labels, Mandate, NAME_LABEL, environment_of};

use crate::files::{PolicyFiles, scope_of};

type Sides<'a> = [&'a PolicyFiles; 2];

/// Returns each change to a Mandate, with the key of its scope.
pub fn mandate_changes([from, to]: Sides<'_>) -> Vec<(String, Difference)> {
    let mut changes = Vec::new();
    let keys: BTreeSet<_> = from.mandate_digests.keys().chain(to.mandate_digests.keys()).collect();
    for key @ (scope, name) in keys {
        if from.mandate_digests.get(key) == to.mandate_digests.get(key) {
            continue;
        }
        let [old, new] =
            [from, to].map(|side| side.mandates_of(scope).iter().find(|it| it.id == *name));
        let mut differences = match (old, new) {
            (Some(old), Some(new)) => old.differences(new),
            (None, _) => vec![(Direction::Loosened, "added".to_owned())],
            _ if to.mandates_of(scope).is_empty() => {
                let what =
                    "removed, so nothing limits what the account does while a person attends";
                vec![(Direction::Loosened, what.to_owned())]
            }
            (_, None) => vec![(Direction::Tightened, "removed".to_owned())],
        };
        let covers_less = differences.iter().any(|(direction, what)| {
            *direction == Direction::Tightened
                && !what.starts_with(kuberein_engine::Mandate::BUDGET_PREFIX)
        });
        let successor = old
            .filter(|_| covers_less)
            .and_then(|old| to.mandates_of(scope).iter().find(|it| old.is_charged_before(it)));
        if let Some(Mandate { id, .. }) = successor {
            differences.push((
                Direction::Doubtful,
                format!("{} may take over what its budget capped", printable(id)),
            ));
        }
        let direction = differences.iter().map(|(direction, _)| *direction).max();
        let what = if differences.is_empty() {
            "wording".to_owned()
        } else {
            listed(differences.iter().map(|(_, what)| what))
        };
        let subject = format!("Mandate {}", printable(name));
        let direction = direction.unwrap_or(Direction::Neutral);
        changes.push((scope.key(), Difference::other(scope.layer(), subject, direction, &what)));
    }
    changes
}

/// Label changes are judged under the new rules, because changes to the rules are listed
/// separately.
pub fn namespace_changes(sides @ [from, to]: Sides<'_>) -> Vec<(String, Difference)> {
    let mut changes = Vec::new();
    for name in from.namespaces.keys().chain(to.namespaces.keys()).collect::<BTreeSet<_>>() {
        let [old, new] = sides.map(|side| written_labels(side, name));
        if old == new {
            continue;
        }
        let [was, is] = [&old, &new].map(environment_of);
        let tenant = Scope::new(Some(name), None);
        let is_here = |scope: &&Scope| scope.namespace() == Some(name);
        let stacks =
            to.layers.keys().filter(is_here).chain([&tenant]).filter_map(|it| to.stack(it));
        let of_rules = stacks
            .flat_map(|(_, stack)| stack.relabelled(&old, &new))
            .map(|(id, direction)| (direction, id.to_owned()));
        let mandates =
            to.mandates.iter().filter(|(scope, _)| is_here(scope)).flat_map(|(_, it)| it);
        let of_mandates =
            mandates.map(|it| (it.moved(was, is), format!("Mandate {}", printable(&it.id))));
        // The platform's rules are often kept in another repository.
        let elsewhere =
            (is < was).then(|| (Direction::Doubtful, format!("any other rules for {was}")));
        let affected: BTreeSet<_> = of_rules.chain(of_mandates).chain(elsewhere).collect();

        let direction = affected.last().map_or(Direction::Neutral, |(direction, _)| *direction);
        let mut what = if was == is { "labels".to_owned() } else { format!("{was} to {is}") };
        if direction != Direction::Neutral {
            let causes = affected.iter().filter(|(own, _)| *own == direction).map(|(_, id)| id);
            what += &format!(", which affects {}", listed(causes.take(5)));
        }
        let subject = format!("Namespace {}", printable(name));
        changes.push((tenant.key(), Difference::other(tenant.layer(), subject, direction, &what)));
    }
    changes
}

/// How the old and the new files describe a recorded caller. `None` if they agree, and the caller
/// is then replayed as recorded.
pub fn on_file<'a>(sides: Sides<'a>, recorded: &Caller) -> Option<[CallerOnFile<'a>; 2]> {
    let scope = scope_of(recorded);
    let [old, new] = sides.map(|side| written_labels(side, &recorded.namespace));
    let [old_digests, new_digests] = sides.map(|side| {
        side.mandates_of(&scope)
            .iter()
            .map(|it| (&it.id, side.mandate_digests.get(&(scope.clone(), it.id.clone()))))
    });
    if old == new && old_digests.eq(new_digests) {
        return None;
    }
    let has_mandates = sides.iter().any(|side| !side.mandates_of(&scope).is_empty());
    let is_moved = environment_of(&old) != environment_of(&new);
    let [from, to] = sides;
    Some([(from, &old), (to, &new)].map(|(side, own)| {
        // The labels that don't change stay as recorded, with any that the cluster added.
        let mut labels = (*recorded.namespace_labels).clone();
        let is_changed = |key: &String| old.get(key) != new.get(key);
        labels.retain(|key, _| !is_changed(key));
        labels.extend(own.clone().into_iter().filter(|(key, _)| is_changed(key)));
        CallerOnFile {
            caller: Caller { namespace_labels: Arc::new(labels), ..recorded.clone() },
            environment: is_moved.then(|| environment_of(own)),
            mandates: has_mandates.then(|| side.mandates_of(&scope)),
        }
    }))
}

/// A namespace with no manifest counts as one with no labels, which is prod.
fn written_labels(side: &PolicyFiles, namespace: &str) -> Labels {
    let mut labels = side.namespaces.get(namespace).cloned().unwrap_or_default();
    labels.remove(NAME_LABEL);
    labels
}
