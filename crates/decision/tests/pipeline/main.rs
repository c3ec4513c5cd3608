//! The pipeline, on stores in memory.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "helpers fail a test by panicking"
)]

mod counts;
mod stores;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use arc_swap::ArcSwap;
use kuberein_decision::approval::{ApprovalEvent, Approvals, ApproverVerdict, Phase};
use kuberein_decision::policy::{EffectivePolicy, LoadedLayer};
use kuberein_decision::usage::MemoryHistories;
use kuberein_decision::{Account, CallerContext, Error, Pipeline, Request, Services, Submission};
use kuberein_engine::*;
use kuberein_record::{RecordOptions, Recorder};
use serde_json::{Value, json};

use stores::{Budgets, Counts, MemoryApprovals, NoDetectors, Sink};

struct Fixture {
    pipeline: Pipeline,
    stored: Arc<MemoryApprovals>,
    budgets: Arc<Budgets>,
    counts: Arc<Counts>,
    sink: Sink,
    account_uid: &'static str,
}

fn rule(rule_id: &str, verdict: &str, name: &str, more: Value) -> Value {
    let mut rule = json!({"rule_id": rule_id, "name": "n", "message": "m", "verdict": verdict, "applies_to": {"name_globs": [name]}});
    rule.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    rule
}

/// `ask*` needs approval, `wipe` is blocked, and `last` is blocked when one step is left.
fn usual_rules() -> Vec<Value> {
    let nearly_spent = json!({"field": "derived.budget.steps_remaining", "lte": 1});
    vec![
        rule("EX-001", "REQUIRE_APPROVAL", "ask*", json!({"approval": {"approvers": ["leads"]}})),
        rule("EX-002", "BLOCK", "wipe", json!({})),
        rule("EX-003", "BLOCK", "last", json!({"when": nearly_spent})),
    ]
}

impl Fixture {
    /// With a Mandate for three steps.
    fn new(mode: Mode, rules: Vec<Value>) -> Self {
        let (libraries, detectors) = Default::default();
        let options = CompileOptions {
            owner: Owner::Platform,
            libraries: &libraries,
            purpose: Purpose::Admit(&detectors),
        };
        let (source, findings) = compile(json!({"rules": rules}), options);
        assert!(!has_errors(&findings), "{findings:?}");
        let (layer, _) = Layer::new(LayerKind::Platform, &[("top".to_owned(), &source)], &[]);
        let layer = Arc::new(LoadedLayer::new(Scope::Platform, layer, Vec::new(), None));
        let mandate = json!({"service_account": "bot", "allowed": {}, "valid": {"until": "2099-01-01T00:00:00Z"}, "budget": {"steps": 3}});
        let context = CallerContext {
            policy: Arc::new(EffectivePolicy::default().with(layer, &[], None)),
            mandates: [Mandate::new("bot", compile_mandate(mandate).0)].into(),
            ..CallerContext::default()
        };

        let (stored, budgets, sink) =
            (Arc::<MemoryApprovals>::default(), Arc::<Budgets>::default(), Sink::default());
        let counts = Arc::<Counts>::default();
        let options = RecordOptions { sink: Box::new(sink.clone()), with_params: false, key: None };
        let recorder = Arc::new(Recorder::new(options, mode));
        let writer = Arc::clone(&recorder);
        tokio::spawn(async move { writer.run().await });
        let services = Services {
            policies: Arc::new(ArcSwap::from_pointee(context)),
            detectors: Arc::new(NoDetectors),
            approvals: Some(Arc::new(Approvals::new(stored.clone(), None, recorder.clone()))),
            budgets: budgets.clone(),
            counts: counts.clone(),
            histories: Arc::new(MemoryHistories::default()),
            recorder: Some(recorder),
            observers: Vec::new(),
        };
        Self {
            pipeline: Pipeline::new(mode, services),
            stored,
            budgets,
            counts,
            sink,
            account_uid: "first",
        }
    }

    /// Whether the actions with these names go ahead, as one batch.
    async fn passes(&self, names: &[&str]) -> Result<bool, Error> {
        let submission = |name| {
            let proposal = json!({"action": {"kind": "custom", "name": name, "target": "t"}});
            Submission {
                claim: Claim::parse(proposal.to_string().as_bytes()).unwrap(),
                bytes: 1,
                adapted: None,
                result: None,
            }
        };
        let request = Request {
            account: Account::new("system:serviceaccount:shop:bot", self.account_uid, None)
                .map(Arc::new),
            may_attest: false,
            actions: names.iter().map(submission).collect(),
            is_dry_run: false,
            has_own_thread: false,
            started: Instant::now(),
        };
        self.pipeline.decide(request, |decided| decided.iter().all(|it| it.may_go_ahead())).await
    }

    fn steps(&self) -> i64 {
        *self.budgets.steps.lock()
    }

    /// Each verdict's action and decision.
    fn recorded(&self) -> Vec<String> {
        let record = String::from_utf8(self.sink.0.lock().clone()).unwrap();
        let entries =
            record.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["entry"].take());
        let words = |it: Value| {
            Some(format!(
                "{} {}",
                it["proposal"]["action"]["name"].as_str()?,
                it["decision"].as_str()?
            ))
        };
        entries.filter_map(words).collect()
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refused_batch_charges_opens_and_records_nothing_for_its_other_actions() {
    let it = Fixture::new(Mode::Enforce, usual_rules());
    assert_eq!(it.passes(&["read", "ask", "wipe"]).await, Ok(false));
    assert_eq!(it.passes(&["a", "b", "c", "d"]).await, Ok(false));
    assert_eq!((it.steps(), it.stored.phases()), (0, vec![]));
    assert_eq!(it.recorded(), ["ask REQUIRE_APPROVAL", "wipe BLOCK", "d BLOCK"]);
    assert_eq!((it.passes(&["a", "b", "c"]).await, it.steps()), (Ok(true), 3));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_charge_is_refunded_if_the_true_budget_changes_the_verdict() {
    let it = Fixture::new(Mode::Enforce, usual_rules());
    assert_eq!(it.passes(&["a", "b"]).await, Ok(true));
    it.budgets.is_behind.store(true, Ordering::Relaxed);
    assert_eq!((it.passes(&["last"]).await, it.steps()), (Ok(false), 2));
    assert_eq!(
        (it.passes(&["c"]).await, it.passes(&["d"]).await, it.steps()),
        (Ok(true), Ok(false), 3)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn approvals_are_used_only_if_all_can_be_and_the_charge_is_stored() {
    let it = Fixture::new(Mode::Enforce, usual_rules());
    let batch = ["ask.a", "ask.b"];
    assert_eq!(it.passes(&batch).await, Ok(false));
    it.stored.decide_all(ApproverVerdict::Approve);

    it.budgets.is_down.store(true, Ordering::Relaxed);
    assert_eq!(it.passes(&batch).await, Err(Error::unavailable("down")));
    it.budgets.is_down.store(false, Ordering::Relaxed);
    *it.stored.stuck.lock() = Some(it.stored.all.lock()[1].name.clone());
    assert_eq!(it.passes(&batch).await, Err(Error::unavailable("stuck")));
    assert_eq!((it.steps(), it.stored.phases()), (0, vec![Phase::Approved; 2]));
    assert!(!it.stored.announced.lock().contains(&ApprovalEvent::Used));

    *it.stored.stuck.lock() = None;
    assert_eq!(
        (it.passes(&batch).await, it.steps(), it.stored.phases()),
        (Ok(true), 2, vec![Phase::Used; 2])
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_denial_outlives_the_accounts_uid_and_a_yes_does_not() {
    for (verdict, recorded) in
        [(ApproverVerdict::Deny, "ask BLOCK"), (ApproverVerdict::Approve, "ask REQUIRE_APPROVAL")]
    {
        let mut it = Fixture::new(Mode::Enforce, usual_rules());
        assert_eq!(it.passes(&["ask"]).await, Ok(false));
        it.stored.decide_all(verdict);
        assert_eq!(it.passes(&["ask", "wipe"]).await, Ok(false));
        it.account_uid = "second";
        assert_eq!(it.passes(&["ask"]).await, Ok(false));
        assert_eq!(it.recorded().pop().unwrap(), recorded);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_more_severe_rule_lends_no_other_its_escalation() {
    let terms = |group: &str, after: &str| json!({"approvers": [group], "escalate_to": [format!("{group}-oncall")], "escalate_after": after});
    let it = Fixture::new(
        Mode::Enforce,
        vec![
            rule(
                "EX-001",
                "REQUIRE_APPROVAL",
                "*",
                json!({"severity": "HIGH", "approval": terms("devs", "1m")}),
            ),
            rule("EX-002", "REQUIRE_APPROVAL", "*", json!({"approval": terms("dba", "5m")})),
            rule("EX-003", "REQUIRE_APPROVAL", "*", json!({"approval": {"approvers": ["devs"]}})),
            rule(
                "EX-004",
                "REQUIRE_APPROVAL",
                "*",
                json!({"severity": "LOW", "approval": {"approvers": ["legal"]}}),
            ),
        ],
    );
    assert_eq!(it.passes(&["x"]).await, Ok(false));
    let approval = it.stored.all.lock().remove(0);
    let asks = approval.request.asks.iter().map(|ask| {
        let minutes = ask
            .escalate_at
            .map(|at| (at.duration_since(approval.status.since).as_secs_f64() / 60.0).round());
        format!("{} {:?} {:?} {minutes:?}", ask.name, ask.approvers, ask.escalate_to)
    });
    assert_eq!(
        asks.collect::<Vec<_>>(),
        [
            r#"platform ["devs"] ["devs-oncall"] Some(1.0)"#,
            r#"platform-2 ["dba"] ["dba-oncall"] Some(5.0)"#,
            r#"platform-3 ["legal"] [] None"#,
        ]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn shadow_mode_stops_nothing_and_asks_nobody() {
    let it = Fixture::new(Mode::Shadow, usual_rules());
    it.budgets.is_down.store(true, Ordering::Relaxed);
    assert_eq!(
        (it.passes(&["read"]).await, it.passes(&["read", "ask", "wipe"]).await),
        (Ok(true), Ok(true))
    );
    assert_eq!(it.recorded(), ["read ALLOW", "read ALLOW", "ask REQUIRE_APPROVAL", "wipe BLOCK"]);
    assert_eq!(it.stored.phases(), []);
}
