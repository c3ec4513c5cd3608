{{- /* For people and agents. None is aggregated to view, edit or admin: bind them on purpose. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kuberein-policy-author}
rules:
  - {apiGroups: [kuberein.io], resources: [policies, clusterpolicies], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [kuberein.io], resources: [policybundles, counters], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kuberein-mandate-issuer}
rules:
  - {apiGroups: [kuberein.io], resources: [mandates], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [kuberein.io], resources: [usages], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kuberein-approver}
rules:
  - {apiGroups: [kuberein.io], resources: [approvals], verbs: [get, list, watch, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kuberein-stopper}
rules:
  - {apiGroups: [kuberein.io], resources: [stops], verbs: [get, list, watch, create, update, patch, delete]}
  # So that `kuberein stop` can warn of a misspelt name.
  - {apiGroups: [""], resources: [namespaces, serviceaccounts], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kuberein-viewer}
rules:
  - {apiGroups: [kuberein.io], resources: [clusterpolicies, policies, policybundles, policyrevisions, mandates, stops, usages, counters, histories], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kuberein-attended}
rules:
  - {apiGroups: [kuberein.io], resources: [humans], verbs: [attest]}
---
{{- /* Lets `kuberein status` ask the replicas what they serve. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: kuberein-replica-viewer, namespace: {{ quote .Release.Namespace }}}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [pods/proxy], verbs: [get]}
---
{{- /* Lets a tenant's viewers read the platform's rules. Revisions can't be listed, and their names are digests. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: kuberein-platform-viewer, namespace: {{ quote .Release.Namespace }}}
rules:
  - {apiGroups: [kuberein.io], resources: [policybundles], resourceNames: [platform], verbs: [get]}
  - {apiGroups: [kuberein.io], resources: [policyrevisions], verbs: [get]}
---
# The operator fills in the subjects: those of every RoleBinding to kuberein-viewer.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: kuberein-platform-viewers, namespace: {{ quote .Release.Namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kuberein-platform-viewer}
{{- with .Values.approvals.fallbackGroup }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kuberein-fallback-approvers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kuberein-approver}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote . }}}]
{{- end }}
