apiVersion: kuberein.io/v1alpha1
kind: Mandate
metadata:
  name: support-agent-tools
  namespace: shop
spec:
  service_account: support-agent
  allowed:
    target_globs: ["mcp:tools"]
  valid:
    until: "2099-01-01T00:00:00Z"
