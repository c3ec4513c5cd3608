apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: kuberein
  labels:
    {{- include "kuberein.labels" . | nindent 4 }}
  annotations:
    # For `kuberein status`, which says if one of them does not exist.
    kuberein.io/agents: {{ concat (.Values.agents.serviceAccounts | default list) (.Values.agents.namespaces | default list) | join " " | quote }}
# The operator fills in each caBundle.
webhooks:
  - name: requester.kuberein.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service: {name: kuberein, namespace: {{ quote .Release.Namespace }}, path: /v1/admission/approvals, port: 443}
    rules:
      - {apiGroups: [kuberein.io], apiVersions: [v1alpha1], resources: [approvals], operations: [UPDATE], scope: "*"}
    matchConditions:
      - name: decided-with-a-human-attending
        expression: has(object.spec.request.human_hash) && object.spec.?decisions != oldObject.spec.?decisions
  {{- if .Values.admission.enabled }}
  - name: lint.kuberein.io
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 10
    failurePolicy: {{ ternary "Fail" "Ignore" .Values.admission.deny }}
    clientConfig:
      service: {name: kuberein, namespace: {{ quote .Release.Namespace }}, path: /v1/admission/policies, port: 443}
    rules:
      - apiGroups: [kuberein.io]
        apiVersions: [v1alpha1]
        resources: [clusterpolicies, policies, mandates]
        operations: [CREATE, UPDATE]
        scope: "*"
  {{- end }}
  {{- $agents := .Values.agents }}
  {{- if or $agents.serviceAccounts $agents.namespaces }}
  {{- $users := list }}
  {{- range $agents.serviceAccounts }}{{ $users = append $users (print "system:serviceaccount:" (replace "/" ":" .)) }}{{ end }}
  - name: agents.kuberein.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 15
    failurePolicy: Fail
    # The operator fills in the path, which is a secret.
    clientConfig:
      service: {name: kuberein, namespace: {{ quote .Release.Namespace }}, port: 443}
    rules:
      - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"], operations: ["*"], scope: "*"}
    matchConditions:
      - name: by-an-agent
        expression: >-
          request.userInfo.username in {{ toJson $users }} ||
          {{ toJson $agents.namespaces }}.exists(name, request.userInfo.username.startsWith('system:serviceaccount:' + name + ':'))
      - name: not-by-kuberein
        expression: "!request.userInfo.username.startsWith('system:serviceaccount:{{ .Release.Namespace }}:')"
      - name: not-a-question
        expression: "!(request.resource.group in ['authentication.k8s.io', 'authorization.k8s.io'])"
  {{- end }}
