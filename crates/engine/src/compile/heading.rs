//! Reading what a policy says about itself.

use serde_json::Value;

use super::reader::{Lint, Object};
use crate::finding::Code;
use crate::model::rollout::{Rollout, Stage};
use crate::model::source::Source;
use crate::place::Place;
use crate::text::quoted;
use crate::vocabulary::Decision;

/// Who wrote a policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// A ClusterPolicy or a plain file.
    Platform,
    /// A Policy.
    Tenant,
}

pub fn read(spec: &mut Object, owner: Owner, source: &mut Source, lint: &mut Lint) {
    source.is_library = spec.optional("library", lint).unwrap_or_default();
    if source.is_library {
        spec.require("name", lint);
        spec.require("version", lint);
        for key in ["default_verdict", "service_account"].into_iter().filter(|key| spec.has(key)) {
            spec.report(
                key,
                format!("a library enforces nothing, so its `{key}` would have no effect"),
                "move it to the policy that imports the library",
                lint,
            );
        }
    }
    source.name = spec.optional("name", lint);
    if let Some(name) = source
        .name
        .as_ref()
        .filter(|name| name.len() > 253 || !name.contains('.') || !is_dns_name(name))
    {
        spec.report(
            "name",
            format!("{} is not a reverse-domain name", quoted(name)),
            "write it as `com.example.baseline`",
            lint,
        );
    }
    source.version = spec.optional("version", lint);
    if let Some(version) = source
        .version
        .as_ref()
        .filter(|version| version.len() > 128 || semver::Version::parse(version).is_err())
    {
        spec.report(
            "version",
            format!("{} is not a SemVer version", quoted(version)),
            "write three numbers, as in `1.4.0`",
            lint,
        );
    }
    source.default_verdict = spec.optional("default_verdict", lint).unwrap_or_default();
    if source.default_verdict == Decision::Redact {
        spec.report(
            "default_verdict",
            "a default has no findings to mask",
            "use ALLOW, REQUIRE_APPROVAL or BLOCK",
            lint,
        );
    }
    if source.default_verdict == Decision::RequireApproval {
        let message = "a default that asks for approval names nobody to give it";
        lint.report(
            Code::ApprovalWithoutApprovers,
            &spec.place.key("default_verdict"),
            message,
            "write a rule with `approval` in its place",
        );
    }
    source.service_account = service_account(spec, lint);
    if source.service_account.take_if(|_| owner == Owner::Platform).is_some() {
        let message =
            "the platform layer is for every caller, so it can't name a `service_account`";
        spec.report(
            "service_account",
            message,
            "move this to a Policy in the account's namespace",
            lint,
        );
    }
}

pub fn rollout(written: Option<Value>, source: &mut Source, lint: &mut Lint) {
    let place = Place::default().key("rollout");
    let written = written.filter(|written| !written.is_null());
    let Some(mut object) =
        written.and_then(|it| Object::open(it, place, Code::InvalidRollout, lint))
    else {
        return;
    };
    let (stage, percent) = (object.required("stage", lint), object.optional("percent", lint));
    match (stage, percent) {
        _ if source.is_library => object.report(
            "stage",
            "a library enforces nothing, so there is nothing to roll out",
            "put `rollout` on the policy that imports it",
            lint,
        ),
        (Some(Stage::Shadow), Some(_)) => object.report(
            "percent",
            "a shadow decides for nobody",
            "remove `percent`, or use `stage: canary`",
            lint,
        ),
        (Some(Stage::Canary), percent)
            if percent.is_none_or(|percent| !(0..=100).contains(&percent)) =>
        {
            object.report(
                "percent",
                "a canary needs a `percent` from 0 to 100",
                "write `percent: 10`",
                lint,
            )
        }
        _ => source.rollout = stage.map(|stage| Rollout { stage, percent: percent.unwrap_or(0) }),
    }
    object.close(lint);
}

pub fn service_account(spec: &mut Object, lint: &mut Lint) -> Option<String> {
    let name: String = spec.optional("service_account", lint)?;
    // Four short of Kubernetes' limit, to leave room for the bundle name's `app.`.
    if name.len() > 249 || !is_dns_name(&name) {
        let message = format!("{} can't be the name of a ServiceAccount", quoted(&name));
        spec.report(
            "service_account",
            message,
            "give its bare name, such as `billing-agent`",
            lint,
        );
        return None;
    }
    Some(name)
}

pub(super) fn is_dns_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    name.split('.').all(|label| {
        !label.is_empty() && label.chars().all(allowed) && label.trim_matches('-') == label
    })
}
