//! What to tell the people who run an agent about its Mandate.

use jiff::{SignedDuration, Timestamp};
use kuberein_engine::Action;

use crate::caller::Account;

pub fn cap_cannot_bind(mandate: &str) -> String {
    format!(
        "The money and token caps of the Mandate {mandate} can't bind, because a gateway, a hook, the proxy or admission has no \
         estimate of what an action costs. Use a rule with `limit`."
    )
}

/// The `fix` of AG-IDN-007. People paste it into a shell, so of the caller's text only a plain name gets in.
pub fn unattended(
    account: &Account,
    action: &Action,
    named_a_human: bool,
    now: Timestamp,
) -> String {
    let Account { namespace, name: account, .. } = account;
    if named_a_human {
        return format!(
            "principal.human_hash was ignored, because this ServiceAccount may not attest that a person is attending. \
             Give it a Mandate or, if a person really is, let it attest:
kubectl apply -f - <<'EOF'
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{name: kuberein-attest, namespace: \"{namespace}\"}}
rules: [{{apiGroups: [kuberein.io], resources: [humans], verbs: [attest]}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{name: \"kuberein-attest-{account}\", namespace: \"{namespace}\"}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: kuberein-attest}}
subjects: [{{kind: ServiceAccount, name: \"{account}\", namespace: \"{namespace}\"}}]
EOF"
        );
    }
    let is_plain = action.name.len() <= 100
        && action.name.chars().all(|c| c.is_ascii_alphanumeric() || "_-./: ".contains(c));
    let name = if is_plain { &action.name } else { "THE-ACTION-NAME" };
    let until = now.saturating_add(SignedDuration::from_hours(30 * 24)).unwrap_or(now);
    format!(
        "If a person is attending, send principal.human_hash from an account that may attest. \
         Otherwise issue a Mandate. This one covers this action for 30 days; widen `allowed` to suit:
kubectl apply -f - <<'EOF'
apiVersion: kuberein.io/v1alpha1
kind: Mandate
metadata: {{name: \"{account}\", namespace: \"{namespace}\"}}
spec:
  service_account: \"{account}\"
  allowed: {{kinds: [{kind}], name_globs: [\"{name}\"]}}
  valid: {{until: \"{until:.0}\"}}
EOF",
        kind = action.kind
    )
}
