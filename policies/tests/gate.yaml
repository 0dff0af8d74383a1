apiVersion: scalegate/v1
kind: PolicyTest
policy: gate
tests:
  - name: a workload that can be evicted passes
    facts: {}
    expect: {verdict: pass, notes: []}

  - name: local storage is an error
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: cache}
        spec:
          template:
            spec: {containers: [{name: cache, image: cache}], volumes: [{name: data, emptyDir: {}}]}
    expect: {verdict: error, rule: blocks, message: local storage}

  - name: an operator's Job is not found among the built-in ones
    facts: {eviction.verdict: block, eviction.reason: ControllerNotFound, pod.controllerKind: Job}
    expect: {verdict: error, rule: controller-not-built-in}

  - name: an exception lets a blocker pass
    facts: {eviction.verdict: block, eviction.excepted: true}
    expect: {verdict: pass, rule: excepted}

  - name: two budgets are an error
    facts: {eviction.drainWouldFail: true, budget.count: 2}
    expect: {verdict: error, reason: DrainWouldFail, rule: several-budgets}

  - name: a budget that refuses the drain shows its sums
    facts: {eviction.drainWouldFail: true, budget.count: 1, workload.budgetSums: 1 of 1 must stay.}
    expect: {verdict: error, reason: DrainWouldFail, message: 1 of 1 must stay.}

  - name: any other drain that would fail is an error
    facts: {eviction.drainWouldFail: true}
    expect: {verdict: error, reason: DrainWouldFail, rule: drain-would-fail}

  - name: a budget that allows nothing shows its sums
    facts: {eviction.verdict: block, eviction.reason: NotEnoughPdb, workload.budgetSums: 1 of 1 must stay.}
    expect: {verdict: error, message: 1 of 1 must stay., notes: []}

  - name: an operator's budget is changed through its owner
    facts: {eviction.verdict: block, eviction.reason: NotEnoughPdb, workload.budgetOwner: Kafka/a}
    expect: {verdict: error, rule: operator-budget-allows-nothing}

  - name: so it is when it refuses the drain
    facts: {eviction.drainWouldFail: true, workload.budgetOwner: Kafka/a}
    expect: {verdict: error, reason: DrainWouldFail, rule: operator-budget-refuses-drain}

  - name: a Helm test gets its own fix
    facts: {eviction.verdict: block, eviction.reason: NotReplicated, pod.annotations.helm.sh/hook: test-success}
    expect: {verdict: error, rule: helm-test}

  - name: safe-to-evict=false is a choice, and only a warning
    facts: {eviction.verdict: block, eviction.reason: NotSafeToEvictAnnotation}
    expect: {verdict: warning}

  - name: so is a kube-system pod, as that lapses
    facts: {eviction.verdict: block, eviction.reason: UnmovableKubeSystemPod}
    expect: {verdict: warning}

  - name: so is waiting for completion
    facts: {eviction.verdict: wait}
    expect: {verdict: warning}

  - name: so is a workload without a template
    facts: {eviction.verdict: undecided, eviction.reason: TemplateNotFound}
    expect: {verdict: warning}

  - name: what can't be decided doesn't pass
    facts: {eviction.verdict: undecided, eviction.reason: MalformedBudget}
    expect: {verdict: error}

  - name: replicas without room are a warning
    facts: {change.unplaced: 2}
    expect: {verdict: warning, reason: ReplicasDoNotFit}

  - name: budgets that would block next are told at once
    facts: {eviction.verdict: block, eviction.reason: NotReplicated, budget.count: 2, workload.budgetSums: None may go.}
    expect: {verdict: error, notes: [budget-blocks-too, budgets-overlap-too]}

  - name: an injector that is not declared is warned of
    facts: {injection.undeclared: [istio-injection=enabled]}
    expect: {verdict: pass, notes: [injector-not-declared]}

  - name: so is one that depends on a missing Namespace
    facts: {injection.unknown: [istio]}
    expect: {verdict: pass, notes: [namespace-not-given]}

  - name: an object that shapes an operator's pods is asked for
    facts: {workload.missing: the ClusterTrainingRuntime torch}
    expect: {verdict: pass, notes: [object-not-given]}
