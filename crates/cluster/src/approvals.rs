//! Adding a person's decision to an Approval.

use anyhow::Context;
use jiff::Timestamp;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Client};
use kuberein_crds::approval::Approval;
use kuberein_decision::approval::{Approver, ApproverDecision, RequiredDecision, StoredApproval};
use serde_json::{Value, json};

use crate::api::{api, call, reason, status_code, with_timeout};

const MAX_TRIES: usize = 10;

/// Whom the API server takes a client for.
pub struct User {
    pub name: String,
    pub groups: Vec<String>,
}

impl User {
    pub async fn of(client: &Client) -> anyhow::Result<Self> {
        let reviews = Api::<SelfSubjectReview>::all(client.clone());
        let review = call(reviews.create(&PostParams::default(), &Default::default())).await?;
        let user = review.status.and_then(|status| status.user_info).unwrap_or_default();
        Ok(Self {
            name: user.username.unwrap_or_default(),
            groups: user.groups.unwrap_or_default(),
        })
    }
}

impl Approver for User {
    fn user_name(&self) -> &str {
        &self.name
    }

    fn is_in_group(&self, group: &str) -> bool {
        self.groups.iter().any(|it| it == group)
    }
}

/// `None` if there is no such Approval.
pub async fn get(
    client: &Client,
    namespace: &str,
    name: &str,
) -> kube::Result<Option<StoredApproval>> {
    let stored = with_timeout(api::<Approval>(client, Some(namespace)).get_opt(name)).await?;
    Ok(stored.and_then(|it| it.as_approval()))
}

/// Answers each entry that the person may, and only on this very Approval. Returns it as it then is.
///
/// If `decision` has `groups`, each entry gets those of the person's that it names.
pub async fn decide(
    client: &Client,
    mut approval: StoredApproval,
    person: &impl Approver,
    decision: &ApproverDecision,
) -> anyhow::Result<StoredApproval> {
    let (namespace, name) = (approval.namespace.clone(), approval.name.clone());
    let (approvals, params) = (api::<Approval>(client, Some(&namespace)), PatchParams::default());
    for _ in 0..MAX_TRIES {
        let answer = |ask: &RequiredDecision| {
            let named = ask.deciders(&approval.status).filter(|it| person.is_in_group(it));
            let groups = decision.groups.as_ref().map(|_| named.cloned().collect());
            (ask.name.clone(), json!(ApproverDecision { groups, ..decision.clone() }))
        };
        let entries = approval.entries_to_answer(person, decision.verdict, Timestamp::now())?;
        let decisions: Value = entries.into_iter().map(answer).collect();
        // The version makes the patch fail if somebody else has just taken the same entry.
        let patch = json!({"metadata": {"resourceVersion": approval.version}, "spec": {"decisions": decisions}});
        match with_timeout(approvals.patch(&name, &params, &Patch::Merge(patch))).await {
            Ok(decided) => return decided.as_approval().context("the Approval can't be read"),
            Err(error) if status_code(&error) == Some(409) => {}
            Err(error) => anyhow::bail!(reason(&error)),
        }
        let current = call(get(client, &namespace, &name)).await?;
        approval = current
            .filter(|it| it.uid == approval.uid)
            .with_context(|| format!("{name} is gone, or another Approval has taken its name"))?;
    }
    anyhow::bail!("{name} keeps changing; try again")
}
