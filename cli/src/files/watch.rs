//! One caller's rules from files, kept current as the files change.

use std::sync::Arc;
use std::time::Duration;

use kuberein_decision::CallerContext;
use kuberein_decision::policy::{EffectivePolicy, LoadedLayer};

use super::{File, PolicyArgs};

const POLL: Duration = Duration::from_millis(400);

pub struct Watched {
    pub policies: PolicyArgs,
    /// As they were when they were last loaded, or last failed to.
    tried: Vec<Arc<File>>,
    pub context: CallerContext,
}

impl Watched {
    pub fn load(policies: PolicyArgs) -> anyhow::Result<Self> {
        let tried = super::read_to_decide(&policies.paths);
        let context = load(&policies, tried.clone(), &EffectivePolicy::default())?;
        Ok(Self { policies, tried, context })
    }

    /// Takes a change up once two reads running agree, so that a file is not caught half written.
    pub fn on_change(mut self, reload: impl Fn(CallerContext) + Send + 'static) {
        let mut seen = self.tried.clone();
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(POLL);
                let files = super::read_to_decide(&self.policies.paths);
                if files != seen {
                    seen = files;
                } else if seen != self.tried {
                    self.tried.clone_from(&seen);
                    match load(&self.policies, files, &self.context.policy) {
                        Ok(new) => self.context = new,
                        Err(error) => {
                            tracing::warn!("keeping the last good policies: {error}");
                            self.context.degraded = vec![error.to_string()];
                        }
                    }
                    reload(self.context.clone());
                }
            }
        });
    }
}

fn load(
    policies: &PolicyArgs,
    files: Vec<Arc<File>>,
    before: &EffectivePolicy,
) -> anyhow::Result<CallerContext> {
    let policy_files = policies.load(files)?;
    let governed = policy_files.governed(&policies.context, None)?;
    let degraded = governed.unset_caller();
    degraded.iter().for_each(|note| tracing::warn!("{note}"));
    let policy =
        governed.layers.iter().fold(EffectivePolicy::default(), |above, (scope, layer)| {
            let loaded = LoadedLayer::new(
                (*scope).clone(),
                Arc::clone(layer),
                Vec::new(),
                before.layer(scope).map(Arc::as_ref),
            );
            above.with(Arc::new(loaded), &[], None)
        });
    if policy_files.sources.iter().any(|compiled| compiled.source.rollout.is_some()) {
        tracing::warn!(
            "files hold no stable revision, so a policy with `rollout` is enforced as it stands"
        );
    }
    tracing::info!(hash = policy.hash(), "loaded the policies");
    Ok(CallerContext {
        policy: Arc::new(policy),
        mandates: governed.context.mandates.into(),
        stops: governed.context.stops,
        caller: governed.context.caller,
        environment: governed.context.environment,
        degraded,
        ..CallerContext::default()
    })
}
