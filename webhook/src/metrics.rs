//! Prometheus metrics. No label holds anything that a caller wrote.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use kuberein_decision::policy::{Candidate, LoadedLayer, RuleCounts};
use kuberein_decision::{Account, Comparison, Decided, Observer};
use kuberein_engine::Decision;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub struct Metrics {
    /// In the order of `Decision::ALL`.
    decisions: Vec<Counter>,
    no_rule_matched: Counter,
    rule_skipped: Counter,
    duration: Histogram,
    refused: Family<[(&'static str, u16); 1], Counter>,
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        let by_decision = Family::<[(&str, &str); 1], Counter>::default();
        let metrics = Self {
            decisions: Decision::ALL
                .iter()
                .map(|decision| by_decision.get_or_create_owned(&[("decision", decision.as_str())]))
                .collect(),
            no_rule_matched: Counter::default(),
            rule_skipped: Counter::default(),
            duration: Histogram::new(exponential_buckets(0.000_01, 2.5, 14)),
            refused: Family::default(),
        };
        registry.register("decisions", "Verdicts given", by_decision);
        registry.register(
            "decisions_no_rule_matched",
            "Verdicts that a default decided",
            metrics.no_rule_matched.clone(),
        );
        registry.register(
            "decisions_rule_skipped",
            "Verdicts in which a rule could not be evaluated",
            metrics.rule_skipped.clone(),
        );
        registry.register(
            "decision_duration_seconds",
            "From a request's headers to its verdict",
            metrics.duration.clone(),
        );
        registry.register(
            "requests_refused",
            "Requests that got no verdict",
            metrics.refused.clone(),
        );
        metrics
    }

    pub fn refused(&self, status: u16) {
        self.refused.get_or_create(&[("status", status)]).inc();
    }
}

impl Observer for Metrics {
    fn observe(&self, _: Option<&Arc<Account>>, decided: &Decided<'_>, took: Duration) {
        let (evaluation, policy) = (&decided.evaluation, &decided.context().policy);
        let verdict = &evaluation.verdict;
        self.decisions.get(verdict.decision as usize).map(Counter::inc);
        self.no_rule_matched.inc_by(verdict.default_applied.into());
        self.rule_skipped.inc_by((!evaluation.skipped.is_empty()).into());
        self.duration.observe(took.as_secs_f64());
        for counts in verdict.hits.iter().filter_map(|hit| policy.counts_of(hit.origin?)) {
            counts.hits.fetch_add(1, Ordering::Relaxed);
        }
        for counts in evaluation.skipped.iter().filter_map(|it| policy.counts_of(it.origin)) {
            counts.skips.fetch_add(1, Ordering::Relaxed);
        }
        for Comparison { with, stable, candidate, .. } in &decided.comparisons {
            let [looser, same, stricter] = &*with.candidate.outcomes;
            let outcome = match candidate.cmp(stable) {
                std::cmp::Ordering::Less => looser,
                std::cmp::Ordering::Equal => same,
                std::cmp::Ordering::Greater => stricter,
            };
            outcome.fetch_add(1, Ordering::Relaxed);
        }
    }
}

pub type InForce = (Vec<Arc<LoadedLayer>>, Vec<Arc<Candidate>>);

/// Reads each rule's and each candidate's counts from the layers in force.
pub struct RuleCollector(pub Box<dyn Fn() -> InForce + Send + Sync>);

impl Collector for RuleCollector {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let (layers, candidates) = self.0();
        let help = "Verdicts compared with a candidate's.";
        let mut family =
            encoder.encode_descriptor("rollout_decisions", help, None, MetricType::Counter)?;
        for Candidate { policy, outcomes, .. } in candidates.iter().map(Arc::as_ref) {
            for (outcome, count) in ["looser", "same", "stricter"].into_iter().zip(outcomes.iter())
            {
                let namespace = policy.namespace.as_deref().unwrap_or_default();
                let labels = [
                    ("policy_namespace", namespace),
                    ("policy", &policy.name),
                    ("candidate", outcome),
                ];
                ConstCounter::new(count.load(Ordering::Relaxed))
                    .encode(family.encode_family(&labels)?)?;
            }
        }
        let mut family = |name, help, counter: fn(&RuleCounts) -> &AtomicU64| {
            let mut family = encoder.encode_descriptor(name, help, None, MetricType::Counter)?;
            for LoadedLayer { scope, layer, counts, .. } in layers.iter().map(Arc::as_ref) {
                let counts = layer
                    .rules()
                    .zip(counts)
                    .map(|(rule, counts)| (rule, counter(counts).load(Ordering::Relaxed)));
                for (rule, count) in counts.filter(|(_, count)| *count > 0) {
                    let labels = [
                        ("layer", scope.layer().as_str()),
                        ("policy_namespace", scope.namespace().unwrap_or_default()),
                        ("service_account", scope.service_account().unwrap_or_default()),
                        ("rule_id", &rule.rule_id),
                    ];
                    ConstCounter::new(count).encode(family.encode_family(&labels)?)?;
                }
            }
            Ok(())
        };
        family("rule_hits", "Times that a rule fired, in shadow or not.", |counts| &counts.hits)?;
        family("rule_skips", "Times that a rule could not be evaluated.", |counts| &counts.skips)
    }
}

impl fmt::Debug for RuleCollector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RuleCollector")
    }
}
