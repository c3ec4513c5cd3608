//! Who is asking, and all that is kept about them.

use std::sync::Arc;

use arc_swap::ArcSwap;
use kuberein_engine::{Caller, Environment, Mandate, Stop};
use kuberein_record::Recorder;

use crate::policy::{ComparisonPolicy, EffectivePolicy, ObjectRef};

/// The `human_hash` of the person at the keyboard, where there is no cluster to say who that is.
pub const LOCAL_USER: &str = "local";

/// A ServiceAccount that the cluster has authenticated.
#[derive(Debug)]
pub struct Account {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub user_name: String,
    pub token_jti: Option<String>,
    pub reference: Arc<ObjectRef>,
}

/// What decides for one caller.
#[derive(Clone, Debug, Default)]
pub struct CallerContext {
    pub caller: Caller,
    /// The namespace's environment. With `None`, the proposal's own is trusted.
    pub environment: Option<Environment>,
    pub policy: Arc<EffectivePolicy>,
    /// One for each candidate above the caller.
    pub comparisons: Vec<ComparisonPolicy>,
    /// By name.
    pub mandates: Arc<[Mandate]>,
    /// Those that cover it, if its rules come from files.
    pub stops: Vec<Stop>,
    /// Why these rules may not be the ones that were last written, beyond what `policy` says.
    pub degraded: Vec<String>,
}

pub trait PolicySource: Send + Sync {
    /// There is no account without a cluster. The error says why no rules are safe to decide with.
    fn resolve(&self, account: Option<&Account>) -> Result<CallerContext, String>;

    /// Those that cover the caller. They are known even when its rules are not.
    fn stops(&self, account: Option<&Account>) -> Vec<Stop>;
}

/// One caller, whose rules come from files.
impl PolicySource for ArcSwap<CallerContext> {
    fn resolve(&self, _: Option<&Account>) -> Result<CallerContext, String> {
        Ok(CallerContext::clone(&self.load()))
    }

    fn stops(&self, _: Option<&Account>) -> Vec<Stop> {
        self.load().stops.clone()
    }
}

impl CallerContext {
    /// Takes the place of `current` when files have changed, and records any rules that are new.
    pub fn replace(self, current: &ArcSwap<Self>, recorder: Option<&Recorder>) {
        if let Some(recorder) =
            recorder.filter(|_| current.load().policy.digest != self.policy.digest)
        {
            self.policy.record_loads(recorder);
        }
        current.store(Arc::new(self));
    }
}

impl Account {
    /// `None` unless the user is a ServiceAccount.
    pub fn new(user_name: &str, uid: &str, token_jti: Option<String>) -> Option<Self> {
        let (namespace, name) =
            user_name.strip_prefix("system:serviceaccount:")?.split_once(':')?;
        let (namespace, name, uid) = (namespace.to_owned(), name.to_owned(), uid.to_owned());
        let reference = Arc::new(ObjectRef {
            kind: "ServiceAccount",
            namespace: Some(namespace.clone()),
            name: name.clone(),
            uid: uid.clone(),
        });
        Some(Self { namespace, name, uid, user_name: user_name.to_owned(), token_jti, reference })
    }
}

impl CallerContext {
    /// For a caller whose rules can't be had.
    pub(crate) fn unresolved(account: Option<&Account>, why: String) -> Self {
        let caller = account.map(|account| Caller {
            namespace: account.namespace.clone(),
            service_account: account.name.clone(),
            ..Caller::default()
        });
        Self { caller: caller.unwrap_or_default(), degraded: vec![why], ..Self::default() }
    }

    /// Why the rules in force are not what their owners last wrote. Empty when they are.
    pub fn degraded(&self) -> Vec<&str> {
        let unenforced = self.comparisons.iter().filter_map(ComparisonPolicy::unenforced);
        let reasons = self.policy.degraded.iter().chain(&self.degraded).map(String::as_str);
        let empty = self.policy.stack.is_empty().then_some("no rules are in force");
        reasons.chain(unenforced).chain(empty).collect()
    }
}
