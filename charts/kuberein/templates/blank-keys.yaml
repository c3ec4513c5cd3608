# Helm 3 upgrades with a merge patch, in which a key left blank is a request to remove that key. The
# operator never sees the blank, so such a removal is refused if it would lift a limit. The writer
# can give the value that means no limit instead, and may then remove the key.
{{- $limits := dict
  "allowed.kinds" (list "" "list every kind")
  "allowed.name_globs" (list "['*']" "write ['*']")
  "allowed.target_globs" (list "['*']" "write ['*']")
  "allowed.environments" (list "" "list every environment")
  "budget.steps" (list "0" "write 0")
  "budget.tokens" (list "0" "write 0")
  "budget.money_cents" (list "0" "write 0")
  "budget.seconds" (list "0" "write 0")
  "valid.from" (list "" "write a time in the past")
  "default_verdict" (list "'ALLOW'" "write ALLOW")
}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: kuberein-blank-keys}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [kuberein.io], apiVersions: ["*"], operations: [UPDATE], resources: [clusterpolicies, policies, mandates]}
  matchConditions:
    # Server-side apply, which Helm 4 uses, keeps the null for the operator to report.
    - name: patched-by-helm
      expression: >-
        request.?options.?fieldManager.orValue('') in ['helm', 'helm-controller'] &&
        !dyn(object.metadata).?managedFields.orValue([]).exists(it, it.manager == request.options.fieldManager && it.operation == 'Apply')
  validations:
    {{- range $key, $limit := $limits }}
    {{- $path := print "?spec.?" (replace "." ".?" $key) }}
    - expression: >-
        object.{{ $path }}.hasValue() || oldObject.{{ $path }}.orValue(null) == null
        {{- with first $limit }} || oldObject.spec.{{ $key }} == {{ . }}{{ end }}
      message: {{ printf "spec.%s is blank or was removed, which lifts its limit; if that is meant, %s" $key (last $limit) | quote }}
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: kuberein-blank-keys}
spec:
  policyName: kuberein-blank-keys
  validationActions: [Deny]
