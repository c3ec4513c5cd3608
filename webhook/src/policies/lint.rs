//! Lint findings at `kubectl apply` time, as warnings or a refusal.

use std::sync::Arc;

use kuberein_adapters::admission::Review;
use kuberein_cluster::{Revision, Stored, VisibleLibraries};
use kuberein_crds::ReportedFinding;
use kuberein_engine::Scope;
use kuberein_engine::detect::ExternalDetectors;
use kuberein_engine::text::{clip_bytes, counted, printable};
use kuberein_engine::{Code, Finding, Linked, Source, Stack, imported};
use tokio::sync::Semaphore;
use tokio::task::block_in_place;

use super::Policies;

/// The API server passes on 4 KiB of warnings.
const MAX_WARNINGS: usize = 8;
const MAX_WARNING_BYTES: usize = 480;
/// Applying another object can cure these, so refusing them would make the order matter.
const CURABLE: [Code; 2] = [Code::ImportMissing, Code::ImportCycle];

pub struct Linter {
    policies: Arc<Policies>,
    detectors: ExternalDetectors,
    denies_invalid: bool,
    /// The API server sends no credential, so anyone can ask, and must get little of the CPU.
    turns: Semaphore,
}

impl Linter {
    pub fn new(
        policies: Arc<Policies>,
        detectors: ExternalDetectors,
        denies_invalid: bool,
    ) -> Self {
        Self { policies, detectors, denies_invalid, turns: Semaphore::new(1) }
    }

    /// The refusal, if any, and the warnings.
    pub async fn admit(&self, request: &Review<Stored>) -> (Option<String>, Vec<String>) {
        let _turn = self.turns.acquire().await;
        let (own, of_linking) = match &request.object {
            Some(mandate) if request.resource.resource == "mandates" => {
                (mandate.as_mandate().1, Vec::new())
            }
            Some(policy) => self.lint(policy).await,
            None => Default::default(),
        };
        // A broken object that is already there must still take a new label, or lose a finalizer.
        let spec = |object: &Option<Stored>| object.as_ref()?.spec_value().ok();
        let is_edit =
            request.old_object.is_none() || spec(&request.object) != spec(&request.old_object);
        // One that is too large may leave no room for the status that would say so.
        let refuses = |finding: &&Finding| {
            finding.code == Code::PolicyTooLarge
                || self.denies_invalid && finding.is_error() && !CURABLE.contains(&finding.code)
        };
        let refusal = own.iter().find(refuses).filter(|_| is_edit);

        let mut findings: Vec<&Finding> =
            own.iter().chain(&of_linking).filter(|finding| Some(*finding) != refusal).collect();
        findings.sort_by_key(|finding| finding.code.level());
        let more = findings
            .len()
            .checked_sub(MAX_WARNINGS + 1)
            .map(|more| format!("and {}; see `kuberein lint`", counted(more + 1, "more finding")));
        let subject = request.object.as_ref().map(Stored::name).unwrap_or_default();
        let warnings: Vec<String> = findings
            .iter()
            .take(MAX_WARNINGS)
            .map(|finding| line(subject, finding))
            .chain(more)
            .collect();
        (refusal.map(|finding| line(subject, finding)), warnings)
    }

    /// A policy's own findings, and those against the layers now above it.
    async fn lint(&self, policy: &Stored) -> (Vec<Finding>, Vec<Finding>) {
        let mut visible =
            VisibleLibraries::default().for_namespace(policy.metadata.namespace.as_deref());
        let imports = imported(&policy.spec_value().unwrap_or_default(), "digest")
            .map(str::to_owned)
            .collect();
        self.policies.watched.revisions.add_stored_libraries(&mut visible, imports).await;
        block_in_place(|| {
            let (revision, mut own) = Revision::of(policy, &visible, &self.detectors);
            // Only the operator knows which libraries are current, and only it fetches.
            own.retain(|finding| {
                !matches!(finding.code, Code::ImportStale | Code::ImportUnfetched)
            });
            if revision.source.is_library {
                return (own, Vec::new());
            }
            let scope = revision.scope();
            let (within, across) = self.link(&scope, &revision.source);
            own.extend(within);
            (own, across)
        })
    }

    /// The findings about the source by itself, and those about it and the layers above.
    fn link(&self, scope: &Scope, source: &Source) -> (Vec<Finding>, Vec<Finding>) {
        let snapshot = self.policies.snapshot.load();
        let above = snapshot
            .governing(scope.service_account().and(scope.namespace()), None)
            .ok()
            .filter(|_| *scope != Scope::Platform);
        let Linked { within, across, .. } = (above
            .as_ref()
            .map_or(&Stack::default(), |it| &it.stack))
        .link(scope.layer(), &[(String::new(), source)], &[]);
        let current = snapshot.governing(scope.namespace(), scope.service_account()).ok();
        let siblings = current.as_ref().and_then(|policy| policy.layer(scope));
        let about_a_sibling = |finding: &Finding| {
            siblings
                .zip(finding.rule_id.as_ref())
                .is_some_and(|(loaded, id)| loaded.layer.position(id).is_some())
        };
        let keep = |finding: Finding| match finding.code {
            Code::OverrideTargetMissing if about_a_sibling(&finding) => None,
            // Without its guess, which would tell a stranger of a tenant's rule ids.
            Code::OverrideTargetMissing => {
                Some(Finding { fix: "correct its id, or apply the rule too".to_owned(), ..finding })
            }
            _ => Some(finding),
        };
        let across = across.into_iter().filter_map(|it| keep(it.finding)).collect();
        (within.into_iter().map(|it| it.finding).collect(), across)
    }
}

/// On one line, or the API server would drop it.
fn line(subject: &str, finding: &Finding) -> String {
    clip_bytes(
        &format!("{}: {}", printable(subject), ReportedFinding::from(finding)),
        MAX_WARNING_BYTES,
    )
}
