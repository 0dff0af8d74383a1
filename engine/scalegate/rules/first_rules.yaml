# The rules, notes and params of the first release. A team can't have known of the others, so its own may have their
# names, and `policy lint` doesn't fail where its own hide one.
capacity:
  [template-missing, all-fit, book-the-pods-that-fit, book-the-sets-that-fit, report-the-sets-that-fit, no-retry,
   count-whole-sets, unknown-partial-mode]
eviction:
  [mirror-pod, long-terminating, finished, marked-not-safe, controller-not-found, too-few-replicas, daemon-set,
   marked-safe, on-completion, no-controller, custom-controller, budget-unreadable, old-system-pod, system-pod,
   local-storage, budget-exhausted, drain-refused-by-two-budgets, drain-refused-by-budget, annotation-value-ignored,
   annotation-misspelt, annotation-is-a-label, annotation-on-workload, annotation-has-spaces, do-not-disrupt,
   do-not-disrupt-yet, terminating, tolerates-disruption, several-budgets, do-not-disrupt-ignored,
   safe-to-evict-ignored]
gate:
  [excepted, several-budgets, budget-refuses-drain, drain-would-fail, budget-allows-nothing, helm-test, deliberate,
   lapses, blocks, waits, no-template, not-decided, replicas-do-not-fit, budget-blocks-too, budgets-overlap-too,
   injector-not-declared, namespace-not-given]
nomination:
  [node-not-found, no-claims, claims-allocated]
pending:
  [fits-a-ready-node, fits-a-starting-node]
readiness:
  [kubelet-not-ready, unhealthy-condition, not-ready-taint, gpus-not-allocatable, driver-missing,
   driver-missing-by-peers, pool-incomplete, startup-taint, starting, gpus-without-label, young-and-cordoned]
scale-down:
  [do-not-disrupt, consolidation-disabled, only-when-empty, node-budget-exhausted, node-pool-not-listed,
   not-autoscaled, group-at-minimum, being-deleted, scale-down-disabled, starting, pool-incomplete, unready-disabled,
   gpus-in-use, in-use, blocked-by-pod, input-incomplete, no-place-to-move-pods, waiting-for-completion,
   drain-would-fail, scale-down-turned-off, too-many-unready-nodes, cluster-unhealthy, paused-by-scale-up,
   paused-by-long-scale-up, status-is-old, group-not-in-status, unneeded-and-drain-fails, drain-fails, long-unneeded,
   scale-down-disabled-ignored, safe-to-evict-on-node]
params:
  [blocking-system-pod-distruption-timeout, built-in-startup-taint-prefixes, expendable-pods-priority-cutoff,
   gpu-labels, gpu-resources, ignore-daemonsets-utilization, ignore-mirror-pods-utilization, injection-markers,
   max-node-startup-time, max-total-unready-percentage, min-replica-count, node-group-labels, nodes, not-ready-taints,
   ok-total-unready-count, provisioning-request-booking-time, scale-down-delay-after-add, scale-down-delay-type-local,
   scale-down-enabled, scale-down-gpu-utilization-threshold, scale-down-unready-enabled,
   scale-down-utilization-threshold, skip-nodes-with-custom-controller-pods, skip-nodes-with-local-storage,
   skip-nodes-with-system-pods, startup-taint, startup-taint-prefix, status-config-map-name]
