apiVersion: scalegate/v1
kind: Policy
name: gate
about: How much does it matter, in CI and at admission, that this workload would block its nodes?

params:
  gate-autoscalers:
    about: Whose eviction rules the gate applies, of cluster-autoscaler and karpenter. By default, those that the input shows.
    default: []
  injection-markers:
    about: Labels and annotations, as KEY or KEY=VALUE, by which a pod or its namespace asks for an injector.
    default:
      - istio-injection=enabled
      - istio.io/rev
      - sidecar.istio.io/inject=true
      - linkerd.io/inject=enabled
      - linkerd.io/inject=ingress
      - kuma.io/sidecar-injection=enabled
      - consul.hashicorp.com/connect-inject=true
      - vault.hashicorp.com/agent-inject=true
      - dapr.io/enabled=true

rules: # top to bottom; the first match decides. A rule with no reason keeps that of the eviction.
  - id: excepted
    when:
      eviction.excepted: true
      any: [{eviction.verdict: {in: [block, wait, undecided]}}, {eviction.drainWouldFail: true}]
    verdict: pass
    message: "{eviction.message}"

  - id: several-budgets
    when: {eviction.drainWouldFail: true, budget.count: {gt: 1}}
    verdict: error
    reason: DrainWouldFail
    message: The eviction API refuses a pod that several budgets select ({budget.names}), so every drain would fail.
    fix: Narrow the selectors so that one budget selects the pods.

  - id: operator-budget-refuses-drain
    partOf: budget-refuses-drain
    when: {eviction.drainWouldFail: true, workload.budgetOwner: {exists: true}}
    verdict: error
    reason: DrainWouldFail
    message: The autoscaler would try to evict it, and the eviction API would refuse. {workload.budgetSums}
    fix: &change-its-owner Change {workload.budgetOwner}, as its operator would undo an edit of the budget. {workload.operatorAdvice}

  - id: budget-refuses-drain
    when: {eviction.drainWouldFail: true, workload.budgetSums: {exists: true}}
    verdict: error
    reason: DrainWouldFail
    message: The autoscaler would try to evict it, and the eviction API would refuse. {workload.budgetSums}
    fix: Relax the budget {budget.exhausted}, or run more replicas than its minAvailable. No annotation overrides a budget. {workload.operatorAdvice}

  - id: drain-would-fail
    about: For a note of your own that sets drainWouldFail.
    when: {eviction.drainWouldFail: true}
    verdict: error
    reason: DrainWouldFail
    message: The autoscaler would try to evict it, and the eviction API would refuse.

  - id: operator-budget-allows-nothing
    partOf: budget-allows-nothing
    when: {eviction.verdict: block, eviction.reason: NotEnoughPdb, workload.budgetOwner: {exists: true}}
    verdict: error
    message: "{workload.budgetSums}"
    fix: *change-its-owner

  - id: budget-allows-nothing
    when: {eviction.verdict: block, eviction.reason: NotEnoughPdb, workload.budgetSums: {exists: true}}
    verdict: error
    message: "{workload.budgetSums}"
    fix: Relax the budget {budget.exhausted}, or run more replicas than its minAvailable. {workload.operatorAdvice}

  - id: helm-test
    when: {eviction.verdict: block, eviction.reason: NotReplicated, pod.annotations.helm.sh/hook: {glob: "test*"}}
    verdict: error
    message: "{eviction.message}"
    fix: It is a Helm test, which an install doesn't create. Leave it out with `helm template --skip-tests`.
    remedies: [{advice: Leave it out with helm template --skip-tests.}]

  - id: deliberate
    about: Somebody chose this.
    when: {eviction.verdict: block, eviction.reason: {in: [NotSafeToEvictAnnotation, DoNotDisruptAnnotation]}}
    verdict: warning
    message: "{eviction.message}"
    fix: "{eviction.fix}"

  - id: lapses
    about: A kube-system pod stops blocking its node once it is old enough.
    when: {eviction.verdict: block, eviction.reason: UnmovableKubeSystemPod}
    verdict: warning
    message: "{eviction.message}"
    fix: "{eviction.fix}"

  - id: controller-not-built-in
    partOf: blocks
    when: {eviction.verdict: block, eviction.reason: ControllerNotFound}
    verdict: error
    message: Cluster Autoscaler looks for its {pod.controllerKind} among the built-in ones, and keeps the node as it finds none.
    fix: >-
      Run the autoscaler with --skip-nodes-with-custom-controller-pods=false, as safe-to-evict=true doesn't help.
      To keep its nodes on purpose, set safe-to-evict to "false".

  - id: blocks
    when: {eviction.verdict: block}
    verdict: error
    message: "{eviction.message}"
    fix: "{eviction.fix} {workload.operatorAdvice}"

  - id: waits
    when: {eviction.verdict: wait}
    verdict: warning
    message: "{eviction.message}"
    fix: "{eviction.fix}"

  - id: no-template
    about: A patch has no whole template, and a Rollout may borrow one from a Deployment that is applied apart.
    when: {eviction.verdict: undecided, eviction.reason: TemplateNotFound}
    verdict: warning
    message: "{eviction.message}"
    fix: Check it together with the object that has its template. Render patches first, as with `kustomize build`.

  - id: not-decided
    when: {eviction.verdict: undecided}
    verdict: error
    message: "{eviction.message}"
    fix: "{eviction.fix}"

  - id: replicas-do-not-fit
    about: Only a warning, since the autoscaler may add nodes for them.
    when: {change.unplaced: {gt: 0}}
    verdict: warning
    reason: ReplicasDoNotFit
    message: "{change.unplaced} of its replicas would fit no ready node: {change.whyNot}."
    fix: "`scalegate fit` says whether new nodes would help."

otherwise:
  verdict: pass
  message: "{eviction.message}"

notes: # every one that matches applies
  - id: budget-blocks-too
    about: The eviction policy gives one reason, so this one would show only once that is fixed.
    when:
      all:
        - &blocked-otherwise
          eviction.verdict: block
          eviction.reason: {not: {in: [NotEnoughPdb, MultiplePdbs, NotSafeToEvictAnnotation, DoNotDisruptAnnotation]}}
        - workload.budgetSums: {exists: true}
          workload.budgetOwner: {exists: false}
    warn: "{eviction.reason} is not all that blocks it. {workload.budgetSums}"
    fix: Relax the budget {budget.exhausted}, or run more replicas than its minAvailable.

  - id: budgets-overlap-too
    when: {all: [*blocked-otherwise, {budget.count: {gt: 1}}]}
    warn: "{eviction.reason} is not all that blocks it. Several budgets select it ({budget.names}), which fails a drain."
    fix: Narrow the selectors so that one budget selects the pods.

  - id: object-not-given
    when: {workload.missing: {exists: true}}
    warn: Its pods also depend on {workload.missing}, which is not in the input.
    fix: Check it together with that object.

  - id: injector-not-declared
    when: {injection.undeclared: {exists: true}}
    warn: "{injection.undeclared} asks for an injector, whose volumes may block scale-down and were not judged."
    fix: Declare what it adds in a document of kind Injector, and give that with --policy.

  - id: namespace-not-given
    when: {injection.unknown: {exists: true}}
    warn: The injector {injection.unknown} was left out, as it depends on the Namespace {namespace.name}.
    fix: Add that Namespace to the input, or name it in the Injector by the label kubernetes.io/metadata.name.
