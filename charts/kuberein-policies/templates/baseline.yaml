{{- $spec := .Files.Get "baseline.yaml" | fromYaml }}
{{- with $spec.Error }}{{ fail . }}{{ end }}
{{- range $spec.rules }}
{{- if .approval }}{{ $_ := set .approval "approvers" $.Values.approvers }}{{ end }}
{{- if has .rule_id $.Values.enforce }}{{ $_ := set . "mode" "enforce" }}{{ end }}
{{- end -}}
apiVersion: kuberein.io/v1alpha1
kind: ClusterPolicy
metadata:
  name: kuberein-baseline
spec:
  {{- toYaml $spec | nindent 2 }}
{{- with .Values.overrides }}
---
# A policy of its own, so that the baseline's tests still see the rules as they were shipped.
apiVersion: kuberein.io/v1alpha1
kind: ClusterPolicy
metadata:
  name: kuberein-baseline-overrides
spec:
  rules:
    {{- toYaml . | nindent 4 }}
{{- end }}
