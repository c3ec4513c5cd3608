{{- $own := .Values.guard.exemptUsers }}
{{- range list "operator" "webhook" }}
{{- $own = append $own (printf "system:serviceaccount:%s:kuberein-%s" $.Release.Namespace .) }}
{{- end -}}
# This applies whatever Roles a tenant has. A change to it voids the Approvals that are open, so it has no version label.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: kuberein-guard}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [kuberein.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [approvals, usages, counters, histories, policybundles, policybundles/status, policyrevisions]
  variables:
    - name: user
      expression: request.userInfo.username
    - name: isOwn
      expression: {{ printf "variables.user in %s" (toJson $own) | quote }}
    - name: isConsole
      expression: variables.user == 'system:serviceaccount:{{ .Release.Namespace }}:kuberein-console'
    - name: isRestore
      expression: {{ printf "variables.user in %s && has(object.status)" (toJson .Values.guard.exemptUsers) | quote }}
    - name: isCleanUp
      expression: request.operation == 'DELETE' && !variables.isConsole && has(namespaceObject.metadata.deletionTimestamp)
    - name: before
      expression: "oldObject != null && has(oldObject.spec.decisions) ? oldObject.spec.decisions : {}"
    - name: after
      expression: "object != null && has(object.spec.decisions) ? object.spec.decisions : {}"
    - name: isDeciding
      expression: >-
        request.resource.resource == 'approvals' && request.operation == 'UPDATE' &&
        (!variables.isOwn || variables.after != variables.before)
    - name: added
      expression: "variables.isDeciding ? variables.after.filter(name, !(name in variables.before)) : []"
  validations:
    - expression: variables.isOwn || variables.isCleanUp || variables.isDeciding
      reason: Forbidden
      message: only Kuberein may create, change or delete this
    - expression: >-
        request.resource.resource != 'approvals' || request.operation != 'CREATE' ||
        size(variables.after) == 0 || variables.isRestore
      reason: Forbidden
      message: a new Approval can't have decisions
    - expression: "!variables.isDeciding || variables.isConsole || !variables.user.startsWith('system:serviceaccount:')"
      reason: Forbidden
      message: a ServiceAccount may not decide
    - expression: >-
        !variables.isDeciding ||
        object.spec.request == oldObject.spec.request && object.?status == oldObject.?status &&
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?annotations == oldObject.metadata.?annotations &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
      reason: Forbidden
      message: only spec.decisions may be added to
    - expression: >-
        !variables.isDeciding ||
        variables.before.all(name, name in variables.after && variables.after[name] == variables.before[name])
      reason: Forbidden
      message: a decision can't be changed
    - expression: size(variables.added) == 0 || oldObject.status.phase == 'Pending'
      reason: Forbidden
      message: this request is no longer pending
    - expression: variables.isConsole || variables.added.all(name, variables.after[name].by == variables.user)
      reason: Forbidden
      messageExpression: "'`by` must be your own user name, ' + variables.user"
    - expression: variables.isConsole || variables.added.all(name, !has(variables.after[name].groups))
      reason: Forbidden
      message: only the console may set `groups`
    # The console vouches for the person whom it has signed in, and for their groups.
    - expression: >-
        !variables.isConsole || variables.added.all(name, has(variables.after[name].groups) &&
          ([variables.after[name].by] + variables.after[name].groups).all(it, it != '' && !it.startsWith('system:')))
      reason: Forbidden
      message: the console may decide only for a person, and must give their `groups`
    - expression: >-
        variables.added.all(name, oldObject.spec.request.asks.exists(ask, ask.name == name &&
          (ask.approvers + (name in oldObject.status.escalated ? ask.escalate_to : []))
            .exists(approver, approver == variables.after[name].by ||
              approver in (variables.isConsole ? variables.after[name].groups : request.userInfo.groups))))
      reason: Forbidden
      message: you are not an approver for this entry of spec.request.asks
    - expression: >-
        size(variables.added) == 0 || oldObject.spec.request.asks.all(ask,
          !has(ask.group) || !(ask.name in variables.added) || variables.after[ask.name].verdict != 'approve' ||
          !oldObject.spec.request.asks.exists(other, other.name != ask.name && has(other.group) && other.group == ask.group &&
            other.name in variables.after && variables.after[other.name].by == variables.after[ask.name].by))
      reason: Forbidden
      message: this needs different people, and you can count only once
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: kuberein-guard}
spec:
  policyName: kuberein-guard
  validationActions: [Deny]
---
# A Role in a namespace can relabel that namespace, which would switch the platform's rules for prod off.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: kuberein-environment}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [namespaces, namespaces/status, namespaces/finalize]}
  validations:
    - expression: >-
        object.metadata.?labels[?'kuberein.io/environment'] == oldObject.metadata.?labels[?'kuberein.io/environment'] ||
        ['update', 'patch'].exists(verb, authorizer.group('').resource('namespaces').name(object.metadata.name).check(verb).allowed())
      reason: Forbidden
      message: changing kuberein.io/environment takes a ClusterRoleBinding that may update or patch this Namespace
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: kuberein-environment}
spec:
  policyName: kuberein-environment
  validationActions: [Deny]
---
# A Stop that would not do what it says is refused, and an agent can't lift the one that names it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: kuberein-stops}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [kuberein.io], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [stops]}
  validations:
    - expression: >-
        object == null || request.namespace == '{{ .Release.Namespace }}' ||
        !object.spec.?all.orValue(false) && object.spec[?'namespace'].orValue(request.namespace) == request.namespace
      reason: Forbidden
      message: only a Stop in {{ .Release.Namespace }} may name another namespace, or all
    - expression: >-
        oldObject == null || !has(oldObject.spec.service_account) ||
        request.userInfo.username != 'system:serviceaccount:' + oldObject.spec[?'namespace'].orValue(request.namespace) + ':' + oldObject.spec.service_account
      reason: Forbidden
      message: a ServiceAccount may not change or lift its own Stop
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: kuberein-stops}
spec:
  policyName: kuberein-stops
  validationActions: [Deny]
