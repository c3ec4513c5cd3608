//! Telling people of each step of an Approval, through an endpoint that an administrator has configured.

use std::time::Duration;

use kuberein_decision::approval::{ApprovalEvent, ApprovalRequest, Phase, StoredApproval};
use kuberein_engine::detect::without_secrets;
use kuberein_engine::text::{clip, listed};
use kuberein_outbound::Endpoint;
use serde_json::{Value, json};

use super::outbox::Outbox;

const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub enum Format {
    Json,
    Slack,
}

pub struct Notifier {
    endpoint: Endpoint,
    format: Format,
    /// Where the console is.
    console: Option<String>,
    outbox: Outbox,
}

impl Notifier {
    pub fn new(url: &str, format: Format, console: Option<String>) -> anyhow::Result<Self> {
        let endpoint = Endpoint::new(url, None, None, TIMEOUT)?;
        Ok(Self { endpoint, format, console, outbox: Outbox::default() })
    }

    pub(super) fn send(&self, step: ApprovalEvent, approval: &StoredApproval) {
        let page = self.console.as_ref().map(|console| format!("{console}{}", approval.page()));
        self.outbox.push(match self.format {
            Format::Json => generic(step, approval, page),
            Format::Slack => slack(step, approval, page),
        });
    }

    /// Never returns.
    pub(super) async fn run(&self) {
        self.outbox.deliver_to(&self.endpoint).await;
    }
}

/// The parameters stay in the cluster, behind RBAC.
fn generic(
    step: ApprovalEvent,
    StoredApproval { namespace, name, request, decisions, status, .. }: &StoredApproval,
    page: Option<String>,
) -> Value {
    let ApprovalRequest {
        service_account,
        environment,
        action,
        intent,
        blast_radius,
        rules,
        asks,
        ..
    } = request;
    json!({
        "event": step.as_str(),
        "namespace": namespace,
        "approval_id": name,
        "status": status.phase.as_str(),
        "expires_at": status.until,
        "service_account": service_account,
        "environment": environment,
        "action": {"kind": action.kind, "name": clip(&action.name, 200), "target": target(&action.target)},
        "intent": intent,
        "blast_radius": blast_radius,
        "rules": rules,
        "approvers": asks.iter().flat_map(|ask| ask.deciders(status)).collect::<Vec<_>>(),
        "decisions": decisions,
        "url": page,
    })
}

/// Slack finds mentions and links in `text` and `mrkdwn`, so only names that Kubernetes has checked go there.
fn slack(step: ApprovalEvent, approval: &StoredApproval, page: Option<String>) -> Value {
    let StoredApproval { namespace, name, request, status, .. } = approval;
    let heading = format!("{}: approval {name} in {namespace}", step.as_str());
    let mut lines = vec![
        format!(
            "{} in {}, blast radius {}",
            request.service_account, request.environment, request.blast_radius
        ),
        format!(
            "{} \"{}\" on \"{}\"",
            request.action.kind,
            clip(&request.action.name, 200),
            target(&request.action.target)
        ),
    ];
    lines.extend(
        request.intent.iter().map(|intent| format!("The agent says: \"{}\"", clip(intent, 500))),
    );
    lines.extend(request.rules.iter().take(5).cloned());
    lines.extend(match status.phase {
        Phase::Pending => vec![
            format!(
                "Waiting for {} until {:.0}",
                listed(request.asks.iter().flat_map(|ask| ask.deciders(status))),
                status.until
            ),
            format!("See it whole: kuberein approvals {name} -n {namespace}"),
        ],
        Phase::Approved | Phase::Denied => vec![format!("By {}", approval.decided_by())],
        Phase::Expired | Phase::Used => Vec::new(),
    });
    let section = |text: &String| {
        let escaped =
            clip(text, 600).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        json!({"type": "section", "text": {"type": "plain_text", "emoji": false, "text": escaped}})
    };
    let link = page.map(|page| {
        let text = json!({"type": "mrkdwn", "verbatim": true, "text": format!("<{page}|Open the request>")});
        json!({"type": "section", "text": text})
    });
    let blocks: Vec<Value> =
        [&heading].into_iter().chain(&lines).map(section).chain(link).collect();
    json!({"text": heading, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false, "blocks": blocks})
}

fn target(target: &str) -> String {
    clip(&without_secrets(target), 300).into_owned()
}
