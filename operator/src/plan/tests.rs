use kuberein_engine::{Decision, Envelope, OfflineContext, evaluate};
use serde_json::{Value, json};

use super::*;

fn rules(ids: &[&str]) -> Value {
    let rule = |id: &&str| json!({"rule_id": id, "name": "n", "message": "m", "verdict": "BLOCK"});
    json!({"rules": ids.iter().map(rule).collect::<Vec<_>>()})
}

fn broken() -> Value {
    rules(&["not an id"])
}

fn for_account(mut spec: Value) -> Value {
    spec["service_account"] = "bot".into();
    spec
}

/// One namespace, reconciled step by step.
#[derive(Default)]
struct Namespace {
    before: PriorState,
    /// The tenant layer's backup, once it has been restored.
    backup: Option<Restored>,
    plans: Vec<LayerPlan>,
}

impl Namespace {
    /// Each layer as "bundle: rules in force / broken policies".
    fn reconcile(&mut self, policies: &[(&str, Value)]) -> Vec<String> {
        let compile = |(name, spec): &(&str, Value)| {
            let object =
                json!({"metadata": {"name": name, "namespace": "shop", "uid": name}, "spec": spec});
            Arc::new(CompiledPolicy::new(
                &serde_json::from_str(&object.to_string()).unwrap(),
                &VisibleLibraries::default().for_namespace(Some("shop")),
                &ExternalDetectors::new(),
            ))
        };
        let compiled_policies: Vec<_> = policies.iter().map(compile).collect();
        if let Some(backup) = self.backup.clone() {
            self.before.restore(&Scope::new(Some("shop"), None), backup, &compiled_policies);
        }
        let plans = plan(Some("shop"), &compiled_policies, &self.before, &ParentLayers::top());
        self.before.layers =
            plans.iter().map(|plan| (plan.scope.clone(), plan.in_force.clone())).collect();
        self.before.candidates = plans
            .iter()
            .filter_map(|plan| Some((plan.scope.clone(), plan.candidate.clone()?.0)))
            .collect();
        let summary = |plan: &LayerPlan| {
            let own = plan.linked.stack.rules().filter(|origin| origin.layer == plan.scope.layer());
            let ids: BTreeSet<&str> = own.map(|origin| origin.rule.rule_id.as_str()).collect();
            let ids = Vec::from_iter(ids);
            let in_force =
                if plan.linked.refusal.is_some() { "refused".to_owned() } else { ids.join(" ") };
            let candidate = plan
                .candidate
                .iter()
                .flat_map(|(candidate, _)| &candidate.active.revision)
                .flat_map(|it| &it.source.rules);
            let candidate: String =
                candidate.map(|(_, rule)| format!(" ~{}", rule.rule_id)).collect();
            format!(
                "{}: {in_force}{candidate} / {}",
                plan.scope.bundle_name(),
                plan.bundle().broken.join(" ")
            )
        };
        self.plans = plans;
        self.plans.iter().filter(|plan| plan.needs_bundle()).map(summary).collect()
    }

    /// What the tenant layer says of an action with this name.
    fn decision(&self, name: &str) -> Decision {
        let proposal = json!({"principal": {"human_hash": "h"}, "action": {"kind": "shell", "name": name, "target": "t"}});
        let Envelope { claim, given } = Envelope::parse(proposal.to_string().as_bytes()).unwrap();
        let (context, stack) = (OfflineContext::default(), &self.plans[0].linked.stack);
        let (facts, _) =
            context.facts(stack, &given, claim, jiff::Timestamp::UNIX_EPOCH, String::new);
        evaluate(stack, &facts).verdict.decision
    }
}

#[test]
fn a_good_and_a_broken_policy_end_the_same_in_any_order() {
    let (good, bad) = (("good", rules(&["AA-01"])), ("bad", broken()));
    for first in [vec![good.clone()], vec![bad.clone()], vec![]] {
        let mut namespace = Namespace::default();
        namespace.reconcile(&first);
        assert_eq!(namespace.reconcile(&[good.clone(), bad.clone()]), ["tenant: AA-01 / bad"]);
    }
}

#[test]
fn a_rename_with_a_mistake_in_it_loses_no_rule() {
    let mut namespace = Namespace::default();
    namespace.reconcile(&[("old", rules(&["AA-01"]))]);
    assert_eq!(namespace.reconcile(&[("new", broken())]), ["tenant: AA-01 / new"]);
    assert_eq!(
        namespace.reconcile(&[("new", rules(&["AA-01", "AA-02"]))]),
        ["tenant: AA-01 AA-02 / "]
    );
    assert_eq!(namespace.reconcile(&[]), [""; 0]);
}

#[test]
fn of_two_policies_with_one_id_the_newcomer_is_broken() {
    let mut namespace = Namespace::default();
    namespace.reconcile(&[("z", rules(&["AA-01"]))]);
    assert_eq!(
        namespace.reconcile(&[("a", rules(&["AA-01", "AA-02"])), ("z", rules(&["AA-01"]))]),
        ["tenant: AA-01 / a"]
    );
}

#[test]
fn beside_a_broken_sibling_only_loosening_waits() {
    let blocking = |globs: &[&str]| json!({"rules": [{"rule_id": "AA-01", "name": "n", "message": "m", "verdict": "BLOCK", "applies_to": {"name_globs": globs}}]});
    let mut namespace = Namespace::default();
    namespace.reconcile(&[("a", blocking(&["one"]))]);
    let mut step = |globs: &[&str], sibling: Value| {
        namespace.reconcile(&[("a", blocking(globs)), ("b", sibling)]);
        let blocked = ["one", "two", "three"].map(|it| namespace.decision(it) == Decision::Block);
        (blocked, namespace.plans[0].waiting_changes(Some("a")).join(""))
    };
    let waits = "AA-01: applies_to".to_owned();
    assert_eq!(step(&["one", "two"], broken()), ([true, true, false], String::new()));
    assert_eq!(step(&["three"], broken()), ([true, true, true], waits.clone()));
    assert_eq!(step(&["one"], broken()), ([true, true, true], waits));
    assert_eq!(step(&["one"], rules(&[])), ([true, false, false], String::new()));
}

#[test]
fn a_change_made_while_loosening_waits_reaches_the_layers_below() {
    let mut namespace = Namespace::default();
    namespace.reconcile(&[("a", rules(&["AA-01"]))]);
    namespace.reconcile(&[("a", rules(&[])), ("b", broken())]);
    let before = namespace.plans[0].linked.clone();
    let summary = namespace.reconcile(&[("a", rules(&["AA-02"])), ("b", broken())]);
    assert_eq!(summary, ["tenant: AA-01 AA-02 / b"]);
    assert!(!namespace.plans[0].linked.same_as(&before));
}

#[test]
fn a_valid_policys_rule_displaces_a_broken_ones_old_rule_of_the_same_id() {
    let mut asks = rules(&["AA-01"]);
    asks["rules"][0]["verdict"] = "REQUIRE_APPROVAL".into();
    let mut namespace = Namespace::default();
    namespace.reconcile(&[("a", asks)]);
    namespace.reconcile(&[("a", broken()), ("z", rules(&["AA-01"]))]);
    assert_eq!(namespace.decision("any"), Decision::Block);
}

#[test]
fn a_deleted_override_takes_effect_beside_a_broken_sibling_and_a_new_one_waits() {
    let off = json!({"rules": [{"rule_id": "AA-01", "disabled": true, "reason": "r"}]});
    let mut namespace = Namespace::default();
    namespace.reconcile(&[("a", rules(&["AA-01"])), ("off", off.clone())]);
    assert_eq!(namespace.decision("any"), Decision::Allow);
    namespace.reconcile(&[("a", rules(&["AA-01"])), ("b", broken())]);
    assert_eq!(namespace.decision("any"), Decision::Block);
    namespace.reconcile(&[("a", rules(&["AA-01"])), ("b", broken()), ("off", off)]);
    assert_eq!(namespace.decision("any"), Decision::Block);
    assert_eq!(namespace.plans[0].waiting_changes(Some("off")), ["AA-01: disabled"]);
    assert_eq!(namespace.plans[0].waiting_changes(Some("a")), [""; 0]);
}

#[test]
fn a_policy_leaves_its_layer_only_once_the_next_has_taken_it() {
    let mut namespace = Namespace::default();
    namespace.reconcile(&[("a", rules(&["AA-01"]))]);
    assert_eq!(namespace.reconcile(&[("a", for_account(broken()))]), ["tenant: AA-01 / a"]);
    assert_eq!(
        namespace.reconcile(&[("a", for_account(rules(&["AA-01"])))]),
        ["app.bot: AA-01 / "]
    );
}

#[test]
fn a_layer_with_a_lost_revision_is_refused_rather_than_served_short() {
    let mut namespace = Namespace::default();
    namespace.reconcile(&[("a", rules(&["AA-01"])), ("b", rules(&["BB-01"]))]);
    let layers = namespace.before.layers.values_mut();
    for active in layers.flat_map(|layer| &mut layer.sources) {
        active.revision = None;
    }
    assert_eq!(
        namespace.reconcile(&[("a", rules(&["AA-01"])), ("b", broken())]),
        ["tenant: refused / b"]
    );
}

#[test]
fn one_failed_move_holds_up_no_other_and_loses_no_rule() {
    let mut namespace = Namespace::default();
    let (mut moved, mut strict) = (broken(), rules(&["PP-01"]));
    (moved["service_account"], strict["default_verdict"]) = ("other".into(), "BLOCK".into());
    namespace.reconcile(&[("p", for_account(strict.clone())), ("q", rules(&["QQ-01"]))]);
    assert_eq!(namespace.reconcile(&[("p", strict), ("q", moved)]), ["tenant: PP-01 QQ-01 / q"]);
}

#[test]
fn repeating_the_layers_default_is_no_change() {
    let mut namespace = Namespace::default();
    let strict = |id| json!({"default_verdict": "BLOCK", "rules": rules(&[id])["rules"]});
    namespace.reconcile(&[("a", strict("AA-01"))]);
    assert_eq!(
        namespace.reconcile(&[("a", strict("AA-01")), ("b", broken()), ("c", strict("CC-01"))]),
        ["tenant: AA-01 CC-01 / b"]
    );
}

#[test]
fn a_broken_library_breaks_no_layer_unless_it_was_in_force() {
    let mut namespace = Namespace::default();
    let library = json!({"library": true, "rules": []});
    assert_eq!(
        namespace.reconcile(&[("a", rules(&["AA-01"])), ("lib", library.clone())]),
        ["tenant: AA-01 / "]
    );
    assert_eq!(namespace.reconcile(&[("a", library)]), ["tenant: AA-01 / a"]);
}

#[test]
fn a_candidate_never_holds_up_the_stable_rules_and_survives_a_broken_edit() {
    let with_rollout = |mut spec: Value| {
        spec["rollout"] = json!({"stage": "shadow"});
        spec
    };
    let mut namespace = Namespace::default();
    assert_eq!(namespace.reconcile(&[("z", with_rollout(broken()))]), ["tenant:  / "]);
    namespace.reconcile(&[("z", rules(&["ZZ-01"])), ("a", rules(&["AA-01"]))]);
    for (z, a, outcome) in [
        (with_rollout(rules(&["ZZ-02"])), rules(&["AA-02"]), "AA-02 ZZ-01 ~ZZ-02 / "),
        (
            with_rollout(rules(&["ZZ-02"])),
            with_rollout(rules(&["AA-03"])),
            "AA-02 ZZ-01 ~ZZ-02 / a",
        ),
        (with_rollout(broken()), rules(&["AA-04"]), "AA-04 ZZ-01 ~ZZ-02 / z"),
        (with_rollout(for_account(rules(&["ZZ-03"]))), rules(&["AA-04"]), "AA-04 ZZ-01 ~ZZ-02 / z"),
        (rules(&["ZZ-02"]), broken(), "AA-04 ZZ-01 ZZ-02 / a"),
        (rules(&["ZZ-01"]), rules(&["AA-04"]), "AA-04 ZZ-01 / "),
        (with_rollout(rules(&["ZZ-02"])), rules(&["ZZ-02"]), "ZZ-01 ZZ-02 / z"),
        (rules(&["ZZ-02"]), rules(&["AA-04"]), "AA-04 ZZ-02 / "),
    ] {
        assert_eq!(namespace.reconcile(&[("a", a), ("z", z)]), [format!("tenant: {outcome}")]);
    }
}

#[test]
fn a_restore_ends_the_same_in_every_order() {
    let turns_off = json!({"rules": [{"rule_id": "AA-01", "disabled": true, "reason": "r"}]});
    let (owner, override_) = (("z", rules(&["AA-01", "AA-02"])), ("off", turns_off));
    let mut original = Namespace::default();
    original.reconcile(&[owner.clone(), override_.clone(), ("bad", rules(&["BB-01"]))]);
    // `a` is valid until `z` arrives, and `off` loosens whatever came before it.
    let policies = [owner, override_, ("bad", broken()), ("a", rules(&["AA-02", "CC-01"]))];
    let wanted = original.reconcile(&policies);
    assert_eq!(wanted, ["tenant: AA-01 AA-02 BB-01 / a bad"]);
    let plan = &original.plans[0];
    assert!(plan.depends_on_prior_state());
    let backup =
        Restored { in_force: plan.in_force.clone(), candidate: None, broken: plan.bundle().broken };

    for mut order in 0..120 {
        let (mut fresh, mut arrived) = (Namespace::default(), Vec::new());
        let mut to_come: Vec<_> = policies.iter().map(Some).chain([None]).collect();
        while let count @ 1.. = to_come.len() {
            match to_come.remove(order % count) {
                Some(policy) => arrived.push(policy.clone()),
                None => fresh.backup = Some(backup.clone()),
            }
            order /= count;
            fresh.reconcile(&arrived);
        }
        assert_eq!(fresh.plans[0].bundle(), plan.bundle(), "{arrived:?}");
        fresh.backup = None;
        assert_eq!(fresh.reconcile(&arrived), wanted);
    }
}

#[test]
fn a_siblings_edit_cannot_drop_an_override_that_tightens() {
    let with_parameter = |name: &str| {
        let mut spec = rules(&["AA-01"]);
        spec["rules"][0]["when"] = json!({"field": "action.name", "in": {"$param": name}});
        spec["rules"][0]["parameters"] = json!({name: {"default": ["x"], "schema": {}}});
        spec
    };
    let widening =
        json!({"rules": [{"rule_id": "AA-01", "override": {"parameters": {"names": ["x", "y"]}}}]});
    for edit in [with_parameter("renamed"), rules(&[])] {
        let mut namespace = Namespace::default();
        namespace.reconcile(&[("a", with_parameter("names")), ("b", widening.clone())]);
        for _ in 0..2 {
            let layers = namespace.reconcile(&[("a", edit.clone()), ("b", widening.clone())]);
            assert_eq!(layers, ["tenant: AA-01 / b"]);
            assert_eq!(namespace.decision("y"), Decision::Block);
        }
    }
}
