image:
  # A released chart names the released image. From a checkout, build the Dockerfile and point this at yours.
  repository: kuberein
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# enforce, or shadow to give and record verdicts while only a Stop blocks.
mode: enforce

operator:
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}

webhook:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  # How long callers that were verified are still served while the API server is unreachable.
  outageGrace: 15m

nodeSelector: {}
tolerations: []
priorityClassName: ""

certificates:
  # operator: Kuberein issues and renews them. certManager: issuerRef does.
  # secret: you keep tls.crt, tls.key and ca.crt in the Secret yourself.
  source: operator
  secretName: kuberein-tls
  issuerRef: {}
  lifetime: 90d
  caLifetime: 3650d
  # A label selector for the namespaces that get the ConfigMap kuberein-ca. All if empty.
  namespaceSelector: ""
  clusterDomain: cluster.local

admission:
  # Lint findings as kubectl warnings.
  enabled: true
  # Refuse a policy or Mandate that has errors of its own.
  deny: false

# The accounts whose own calls to the Kubernetes API need a verdict. Each then needs a Mandate that covers `k8s.*`.
agents:
  # As NAMESPACE/NAME.
  serviceAccounts: []
  # Every account in these.
  namespaces: []

approvals:
  # The group that approves for rules that name no approvers. It is bound to kuberein-approver.
  fallbackGroup: ""
  notify:
    # A Secret whose key `url` says where to post each step of an approval.
    secretName: ""
    # json or slack.
    format: json

# The web page on which people approve. docs/guides/console.md describes it.
console:
  enabled: false
  # Where people reach it, such as https://approvals.example.com. Its redirect URI is this with /callback after it.
  url: ""
  oidc:
    issuerUrl: ""
    clientId: ""
    # A Secret whose key `client-secret` has the client's secret. None for a public client.
    secretName: ""
    # A Secret whose key `ca.crt` has the provider's CA. The usual roots if empty.
    caSecretName: ""
    # Some providers send groups only if `groups` is among these.
    scopes: [email, profile]
    # Set these four as the API server's --oidc-* flags are set, so that one person has one name.
    usernameClaim: email
    usernamePrefix: ""
    groupsClaim: groups
    groupsPrefix: ""
  # The groups, with their prefix, that may see the overview and the rules of every namespace.
  overviewGroups: []
  # How long until the provider is asked about a person again.
  sessionLifetime: 1h
  ingress:
    enabled: false
    className: ""
    annotations: {}
    # The certificate for the host in `url`. The controller's default one if empty.
    tlsSecretName: ""
  # A Secret with tls.crt and tls.key, for the console itself to serve HTTPS with.
  tlsSecretName: ""
  replicas: 2
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 1Gi}

record:
  # Record the actions' parameters too, with credentials masked, so that `kuberein diff` can replay them in full.
  params: false

# Where imports may be fetched from, as docs/guides/artefacts.md describes it.
registries: []

guard:
  # Users besides Kuberein's own who may write its objects, such as a backup tool's account. They can forge any count.
  exemptUsers: []

# Your own HTTP detectors, as docs/reference/checks.md describes them.
detectors: []
# Secrets for the webhook, each mounted at /secrets/NAME.
secretMounts: []

networkPolicy:
  enabled: false
  # Who may reach probes and metrics, as NetworkPolicy peers. Nobody if empty; `kuberein status` needs the API server here.
  opsFrom: []

serviceMonitor:
  enabled: false
  labels: {}

alerts:
  enabled: false
  labels: {}

dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
