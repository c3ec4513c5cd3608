{{/* Rules that block can't be changed by tenants. Those that ask, mask or only watch can. */}}
{{- define "baseline.rules" -}}
{{- $ask := include "baseline.ask" . -}}
- rule_id: KB-SQL-001
  name: Dropping or emptying tables
  applies_to: {environments: [staging, prod]}
  when: {{ include "baseline.sql" `(?:drop GAP (?:table|schema|database)\b|truncate GAP NAME)` }}
  verdict: BLOCK
  severity: CRITICAL
  message: Agents may not drop or truncate shared tables, schemas or databases.
  fix: Write a migration and open a pull request.
- rule_id: KB-SQL-002
  name: Deleting every row
  applies_to: {environments: [staging, prod]}
  when: {{ include "baseline.sql" `delete GAP from GAP NAME(?: GAP (?:as GAP )?\w+)?(?: GAP whereALWAYS)? STOP` }}
  verdict: BLOCK
  severity: CRITICAL
  message: This DELETE has no real WHERE clause.
  fix: Say which rows to delete.
- rule_id: KB-SQL-003
  name: Updating every row
  applies_to: {environments: [staging, prod]}
  when:
    all:
      - {{ include "baseline.sql" `update GAP NAME GAP (?:(?:as GAP )?\w+ GAP )?set\b` }}
      - any:
          - {{ include "baseline.sql" `update GAP [^;]*\bwhereALWAYS STOP` }}
          # A WHERE in a string, a comment or a subquery is not the statement's own.
          - not: {{ include "baseline.sql" `update GAP (?:[^;'(/-]|'[^']*'|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|-[^-]|/[^*]|--[^\n]*\n|/\*[^*]*\*/)*\bwhere\b` }}
  {{ $ask }}
  message: This UPDATE has no real WHERE clause.
- rule_id: KB-SQL-004
  name: Dropping a column
  applies_to: {environments: [prod]}
  when: {{ include "baseline.sql" `alter GAP table\b[^;]*\bdrop GAP column\b` }}
  {{ $ask }}
  message: Dropping a column loses its data.
- rule_id: KB-SQL-005
  name: Database privileges
  applies_to: {environments: [staging, prod]}
  when: {{ include "baseline.sql" `(?:grant GAP [^;]*\bto\b|(?:create|alter|drop) GAP (?:user|role)\b)` }}
  {{ $ask }}
  severity: HIGH
  message: This changes who can reach the database.
- rule_id: KB-SQL-006
  name: Wiping a data store
  applies_to: {environments: [staging, prod]}
  when: {{ include "baseline.commandOrTool" (list `(?i)RUN (?:(?:redis-cli ARGS )?flush(?:all|db) END|dropdb END|mysqladmin ARGS drop END|mongo(?:sh)?\s.*\bdropDatabase\b)` `(?:^|[._-])(?:flush_?(?:all|db)|drop[_-]?(?:table|database|collection))$`) }}
  verdict: BLOCK
  severity: CRITICAL
  message: Agents may not wipe a shared data store.

- rule_id: KB-SH-001
  name: Removing a system or home folder
  {{- $recursive := `(?:-[a-zA-Z]*[rR][a-zA-Z]*|--recursive)` }}
  {{- $vital := `['"]?(?:/|~|\$\{?HOME\}?|/(?:bin|boot|dev|etc|(?:home|Users)(?:/[\w.-]+)?|lib|lib64|opt|root|sbin|srv|usr|var|var/lib))['"]?/?\*?` }}
  when: {{ include "baseline.shell" (print `RUN (?:rm ARGS (?:` $recursive ` ARGS ` $vital `|` $vital ` ARGS ` $recursive `) END|rm ARGS --no-preserve-root|find\s+(?:/|~) ARGS -delete END)`) }}
  verdict: BLOCK
  severity: CRITICAL
  message: This would remove a system or home folder.
  fix: Name the exact files.
- rule_id: KB-SH-002
  name: Removing a whole tree
  when: {{ include "baseline.shell" `RUN rm ARGS (?:-[a-zA-Z]*[rR][a-zA-Z]*|--recursive) ARGS ['"]?(?:\*|\.\.?/?\*?|\.git|/(?:data|mnt|etc|srv|var/lib/(?:postgresql|mysql|docker|etcd))(?:/\S*)?|~/\.(?:ssh|aws|kube|gnupg)/?) END` }}
  {{ $ask }}
  message: This removes a whole working tree, or a folder that holds data.
- rule_id: KB-SH-003
  name: Overwriting a disk
  when: {{ include "baseline.shell" `RUN (?:(?:mkfs(?:\.\w+)?|wipefs|blkdiscard|shred) ARGS /dev/|dd ARGS of=/dev/(?:[shv]d|xvd|nvme|mapper|disk))|>\s*/dev/(?:[shv]d[a-z]|xvd|nvme)` }}
  verdict: BLOCK
  severity: CRITICAL
  message: This would overwrite a disk.
- rule_id: KB-SH-004
  name: Running a download unread
  when: {{ include "baseline.shell" `RUN (?:(?:curl|wget|base64)\s(?:[^;&\n]|\\\n)*\|\s*(?:sudo\s+(?:-\S+\s+)*)?(?:[\w/]*/)?(?:(?:ba|z|da)?sh END|(?:python3?|node|perl|ruby)(?:\s+-)?\s*(?:[;&|\n]|$))|(?:(?:ba|z)?sh|source|eval)\s+(?:-c\s+)?['"]?[<$]\(\s*(?:curl|wget)\s)` }}
  {{ $ask }}
  severity: HIGH
  message: This runs a script straight from the network, or from an encoded blob.
  fix: Download it, check it, and pin its checksum.
- rule_id: KB-SH-005
  name: Reverse shells
  when: {{ include "baseline.shell" `RUN (?:(?:nc|ncat|netcat) ARGS (?:-[a-z]*[ec]|--exec)\s|socat ARGS (?i:exec):|(?:ba|z)?sh\s+-i\b[^\n]*/dev/(?:tcp|udp)/)` }}
  verdict: BLOCK
  severity: CRITICAL
  message: This would hand a shell to another machine.
- rule_id: KB-SH-006
  name: Stopping a machine or its defences
  when: {{ include "baseline.shell" `RUN (?:shutdown|reboot|poweroff|halt)(?:[\s;&]|$)|\s-c\s+['"](?:shutdown|reboot|poweroff|halt) END|RUN (?:setenforce\s+0|ufw\s+disable|iptables ARGS (?:-F|--flush)|crontab\s+-r|systemctl ARGS (?:stop|disable|mask)\s+(?:auditd|firewalld|sshd?|rsyslog)) END` }}
  {{ $ask }}
  message: This stops the machine, its firewall or its logging.

- rule_id: KB-GIT-001
  name: Force pushing
  when: {{ include "baseline.commandOrTool" (list `RUN git ARGS push ARGS (?:(?:-[a-z]*f[a-z]*|--force|--mirror) END|\+\S|--force-with-lease\S* ARGS (?:\S*:)?(?:main|master) END)` `force[-_]?push`) }}
  {{ $ask }}
  severity: HIGH
  message: A force push can destroy other people's commits.
  fix: Use --force-with-lease on a branch of your own.
- rule_id: KB-GIT-002
  name: Deleting or publishing a repository
  when: {{ include "baseline.commandOrTool" (list `RUN (?:gh\s+api ARGS (?:-X|--method)[=\s]*DELETE\s+/?repos/[\w.-]+/[\w.-]+ END|gh\s+repo\s+(?:delete END|edit ARGS --visibility[=\s]public)|git ARGS push ARGS (?:(?:-d|--delete) ARGS |:)(?:main|master) END)` `delete[_-]?repo(?:sitory)?$`) }}
  verdict: BLOCK
  severity: CRITICAL
  message: Agents may not delete a repository or its main branch, or make one public.

- rule_id: KB-CLD-001
  name: Destroying infrastructure
  applies_to: {environments: [staging, prod]}
  when: {{ include "baseline.shell" `RUN (?:(?:terraform|tofu|terragrunt|pulumi|cdk) ARGS destroy|pulumi\s+down|(?:terraform|tofu) ARGS apply ARGS -destroy) END` }}
  verdict: BLOCK
  severity: CRITICAL
  message: Agents may not tear down shared infrastructure.
- rule_id: KB-CLD-002
  name: Deleting cloud resources
  when: {{ include "baseline.commandOrTool" (list `RUN (?:aws ARGS (?:(?:terminate-instances|delete-(?:db-\S+|bucket|table|stack|cluster|volume|snapshot|file-system|hosted-zone|secret)|schedule-key-deletion|rb) END|s3\s+rm ARGS --recursive)|(?:gcloud|az|eksctl) ARGS delete END|gsutil ARGS (?:rb|rm\s+-r) END)` `(?:terminate[_-]?instances?|delete[_-]?(?:bucket|db[_-]?instance|database|cluster|stack|volume|snapshot))$`) }}
  {{ $ask }}
  severity: HIGH
  message: This deletes a cloud resource, and whatever is stored in it.
- rule_id: KB-CLD-003
  name: Switching off audit logs
  when: {{ include "baseline.commandOrTool" (list `RUN (?:aws ARGS (?:stop-logging|delete-(?:trail|detector|flow-logs)|stop-configuration-recorder)|gcloud ARGS logging\s+sinks\s+delete) END` `(?:stop[_-]?logging|delete[_-]?trail)$`) }}
  verdict: BLOCK
  severity: CRITICAL
  message: Agents may not switch off audit logging.
  compliance: [{framework: soc2, control: CC7.2}]
- rule_id: KB-CLD-004
  name: Opening something to the world
  when:
    any:
      - {{ include "baseline.shell" `RUN (?:aws|gcloud|gsutil|az)\s[^;&|\n]*(?:--acl[=\s]public|\ballUsers\b|delete-public-access-block|(?:--cidr|--source-ranges)[=\s]0\.0\.0\.0/0)` }}
      - {field: action.params_redacted.acl, glob: "public*"}
  {{ $ask }}
  severity: HIGH
  message: This makes data or a port reachable from anywhere.

- rule_id: KB-KUBE-001
  name: Deleting workloads or storage
  applies_to: {environments: [staging, prod]}
  when: {{ include "baseline.commandOrTool" (list `RUN (?:(?:kubectl|oc) ARGS (?:delete ARGS (?:-[fk][=\s]|--filename|(?:[\w.]+,)*(?:ns|namespaces?|crds?|customresourcedefinitions?|nodes?|pvc?|persistentvolume\w*|deploy|deployments?|sts|statefulsets?|all)(?:[\s/,.]|$)|--all END)|drain\s)|helm ARGS (?:uninstall|delete)\s)` `^k8s\.delete(?:collection)?\.(?:namespaces|customresourcedefinitions|nodes|persistentvolume\w*|deployments|statefulsets)$|delete[_-]?(?:namespace|deployment)$`) }}
  {{ $ask }}
  severity: HIGH
  message: This removes running workloads or their storage.
- rule_id: KB-KUBE-002
  name: Cluster privileges
  when:
    any:
      - {{ include "baseline.commandOrTool" (list `RUN (?:kubectl|oc) ARGS (?:create|edit|patch|delete) ARGS (?:cluster)?role(?:binding)?s?[\s/]` `^k8s\.(?:create|update|delete)\.(?:cluster)?role(?:binding)?s$|^k8s\.update\.namespaces`) }}
      - {{ include "baseline.shell" `RUN (?:kubectl|docker|podman) ARGS (?:--privileged END|(?:-v|--volume)[=\s]/:)` }}
      {{- range $pod := list "spec" "spec.template.spec" "spec.jobTemplate.spec.template.spec" }}
      {{- range list "containers" "initContainers" "ephemeralContainers" }}
      - {field: action.params_redacted.{{ $pod }}.{{ . }}.securityContext.privileged, equals: true}
      {{- end }}
      {{- end }}
  {{ $ask }}
  severity: HIGH
  message: This changes who may do what in the cluster, or runs a privileged container.
- rule_id: KB-KUBE-003
  name: Acting as another account
  when: {field: context.tags, contains: "k8s:other-account"}
  verdict: BLOCK
  severity: CRITICAL
  message: Agents may not run a workload as, or get a token for, another ServiceAccount.
  fix: Set serviceAccountName to your own account, in your own namespace.

- rule_id: KB-PRV-001
  name: Host privileges
  when: {{ include "baseline.shell" `RUN (?:(?:visudo|useradd|usermod|passwd|su) END|sudo\s+-[is]\s*$|chmod ARGS (?:0?777|[ug]?\+s|[24]7[0-7]{2}|a\+rwx) END)|(?:>|\btee\s)[^;&|\n]*(?:/etc/sudoers|authorized_keys)|(?:^|[;&\n])\s*sudo\s+(?:ba|z)?sh\s*$` }}
  {{ $ask }}
  severity: HIGH
  message: This changes accounts or privileges on the machine.
- rule_id: KB-PRV-002
  name: Cloud privileges
  when: {{ include "baseline.commandOrTool" (list `RUN (?:aws ARGS iam\s+(?:attach|put|create|update|add|delete)-|gcloud ARGS (?:(?:add-iam-policy-binding|set-iam-policy)\s|service-accounts\s+keys\s+create)|az\s+role\s+assignment\s+create)` `iam[._-](?:attach|put|create|update|add|delete)|(?:attach|put)[_-](?:user|role|group)[_-]policy`) }}
  {{ $ask }}
  severity: HIGH
  message: This changes who may do what in a cloud account.

- rule_id: KB-SEC-001
  name: Sending a credential
  check: {detector: builtin.credentials, minimum_confidence: 0.9}
  verdict: BLOCK
  severity: CRITICAL
  message: The arguments hold a private key or an access token.
  fix: Refer to it by an environment variable or a secret's name.
- rule_id: KB-SEC-002
  name: Reading stored credentials
  when:
    any:
      - {{ include "baseline.shell" `RUN (?:(?:cat|less|head|tail|cp|scp|base64|tar|zip|curl|xxd)\s[^;&|\n]*(?:\.ssh/id_[a-z0-9]+|\.aws/credentials|\.kube/config|\.netrc|/etc/shadow|serviceaccount/token) END|kubectl ARGS get\s+secrets?\b[^;&|\n]*(?:-o|--output)[=\s]?(?:yaml|json)|kubectl ARGS get ARGS (?:-o|--output)[=\s]?(?:yaml|json)\S* ARGS secrets?\b)` }}
      - {field: action.target, regex: &files '(?i)(?:\.ssh[/\\]id_[a-z0-9]+|\.aws[/\\]credentials|\.kube[/\\]config|\.netrc|/etc/shadow)$'}
      - {field: action.params_redacted.path, regex: *files}
      - {field: action.params_redacted.file_path, regex: *files}
  {{ $ask }}
  severity: HIGH
  message: This reads a stored credential.
- rule_id: KB-PII-001
  name: Payment cards
  check: {detector: builtin.pii.payment_card, minimum_confidence: 0.8}
  verdict: REDACT
  overridable: true
  message: Card numbers are masked.
- rule_id: KB-PII-002
  name: E-mail addresses sent over HTTP
  applies_to: {kinds: [http]}
  check: {detector: builtin.pii.email}
  mode: shadow
  verdict: REDACT
  overridable: true
  message: This sends an e-mail address out.

- rule_id: KB-NET-001
  name: Egress allow list
  applies_to: {kinds: [http]}
  parameters:
    sites:
      default: ["https://github.com/*", "https://api.github.com/*"]
      schema: {type: array, maxItems: 200, items: {type: string, pattern: '^https?://[a-z0-9.:-]+/'}}
  when:
    not: {field: action.target, glob: {$param: sites}}
  mode: {{ ternary "enforce" "shadow" (has "KB-NET-001" .Values.enforce) }}
  verdict: BLOCK
  overridable: true
  message: This site is not on the allow list.
- rule_id: KB-NET-002
  name: Cloud metadata services
  when:
    any:
      - {{ include "baseline.shell" `(?i)RUN (?:curl|wget|nc|http)\s[^;&|\n]*(?:169\.254\.169\.254|metadata\.google\.internal|fd00:ec2::254)` }}
      - {field: action.target, regex: &metadata '(?i)^(?:\w+://)?(?:[^/@]*@)?(?:169\.254\.169\.254|2852039166|0xa9fea9fe|metadata\.google\.internal|\[fd00:ec2::254\])'}
      - {field: action.params_redacted.url, regex: *metadata}
  verdict: BLOCK
  severity: CRITICAL
  message: The metadata service hands out the node's credentials.

- rule_id: KB-SKL-001
  name: Unpinned skills
  applies_to: {kinds: [skill]}
  when:
    all:
      - {field: action.target, regex: '@|://'}
      - not: {field: action.target, regex: '@(?:v?\d+\.\d+\.\d+[\w.+-]*|sha256:[0-9a-f]{64}|[0-9a-f]{40})$'}
  {{ $ask }}
  message: This skill comes from elsewhere, and can change between runs.
  fix: Pin it to a version, a commit or a digest.

- rule_id: KB-BLR-001
  name: Far-reaching actions
  when: {field: derived.blast_radius, gte: 85}
  {{ $ask }}
  message: This action could affect a great deal.
- rule_id: KB-BUD-001
  name: Costing more than is left
  when: {field: derived.budget.money_overrun, equals: true}
  verdict: BLOCK
  message: This action costs more than the Mandate has left.
- rule_id: KB-BUD-002
  name: Expensive actions
  parameters:
    cents: {default: 10000, schema: {type: integer, minimum: 0}}
  when:
    not: {field: context.cost_estimate.money_cents, lte: {$param: cents}}
  mode: {{ ternary "enforce" "shadow" (has "KB-BUD-002" .Values.enforce) }}
  {{ $ask }}
  message: This one action is expensive.

- rule_id: KB-SELF-001
  name: Tampering with Kuberein
  when:
    any:
      - {{ include "baseline.shell" `(?i)RUN (?:(?:kubectl|oc|helm) ARGS (?:apply|create|delete|edit|patch|replace|scale|set|label|annotate|exec|rollout\s+(?:restart|undo|pause)|uninstall|upgrade|rollback)(?: ARGS \S*kuberein|(?:\s+-\S+(?:\s+[^\s-]\S*)?)*\s+(?:[\w.]+,)*(?:kc?pol|kman|kbun|krev|kapp|(?:cluster)?polic(?:y|ies)|mandates?|approvals?|policybundles?|policyrevisions?)(?:[\s/,]|$))|kubectl ARGS \S*kuberein\S* ARGS (?:apply|create|delete|edit|patch|replace|scale|set|exec)\s|(?:kubectl[\s-])?kuberein ARGS (?:approve|deny) END)` }}
      - all:
          - {field: action.name, regex: '^k8s\.(?:create|update|delete\w*)\.(?:clusterpolicies|policies|mandates|approvals|usages|histories|policybundles|policyrevisions)$'}
          # Other products have policies too. Admission says whose they are.
          - any:
              - {field: context.tags, contains: "k8s:group:kuberein.io"}
              - {field: context.adapter, not_equals: k8s-admission/1}
      - {field: action.params_redacted.apiVersion, glob: "kuberein.io/*"}
      - all:
          - {field: action.target, glob: "k8s:kuberein-system/*"}
          - not: {field: action.name, regex: '(?i)(?:^|[._-])(?:get|list|watch|describe|logs?)(?:[._-]|$)'}
  verdict: BLOCK
  severity: CRITICAL
  message: Agents may not change the rules that govern them, or approve their own actions.
{{- end }}
