apiVersion: scalegate/v1
kind: Policy
name: capacity
about: How much of this check-capacity ProvisioningRequest fits, and is that room booked?

params:
  provisioning-request-booking-time:
    default: 10m
    about: A request holds its room for this long after it was provisioned.

rules: # top to bottom; the first match decides
  - id: template-missing
    when: {request.missingTemplates: {exists: true}}
    verdict: none
    reason: FailedToCreatePods
    message: The PodTemplate {request.missingTemplates} doesn't exist.
    fix: Create the template in {request.namespace}.
    set: {condition: Failed=True}

  - id: all-fit
    when: {byPod.left: 0}
    verdict: full
    reason: CapacityIsFound
    message: All {request.wanted} pods fit.
    set: {booked: true, condition: Provisioned=True}

  - id: book-the-pods-that-fit
    when:
      request.parameters.partialCapacityCheck: "true"
      byPod.fit: {gt: 0}
    verdict: partial
    reason: PartialCapacityIsFound
    message: "{byPod.fit} of {request.wanted} pods fit, and are booked. For the next: {byPod.whyNot}."
    set: {booked: true, condition: Provisioned=True}

  - id: book-the-sets-that-fit
    when:
      request.parameters.partialCapacityCheck: bookPartial
      bySet.fit: {gt: 0}
    verdict: partial
    reason: PartialCapacityIsFound
    message: "{bySet.fit} of {request.wanted} pods fit in whole pod sets, and are booked. For the next: {bySet.whyNot}."
    set: {booked: true, condition: Provisioned=True}

  - id: report-the-sets-that-fit
    when:
      request.parameters.partialCapacityCheck: checkOnly
      bySet.fit: {gt: 0}
    verdict: partial
    reason: PartialCapacityIsFound
    message: "{bySet.fit} of {request.wanted} pods fit in whole pod sets; none is booked. For the next: {bySet.whyNot}."

  - id: no-retry
    when: {request.parameters.noRetry: "true"}
    verdict: none
    reason: CapacityIsNotFound
    message: "Nothing is booked or retried. One by one, {byPod.fit} of {request.wanted} pods would fit. For the next: {byPod.whyNot}."
    set: {condition: Failed=True}

otherwise:
  verdict: none
  reason: CapacityIsNotFound
  message: "Nothing is booked. One by one, {byPod.fit} of {request.wanted} pods would fit. For the next: {byPod.whyNot}."

notes: # every one that matches applies
  - id: count-whole-sets
    when: {request.parameters.partialCapacityCheck: {in: [bookPartial, checkOnly]}}
    set: {counting: pod-sets}

  - id: unknown-partial-mode
    when: {request.parameters.partialCapacityCheck: {exists: true, not: {in: ["true", bookPartial, checkOnly]}}}
    warn: partialCapacityCheck is "{request.parameters.partialCapacityCheck}", so the request is all or nothing.
    fix: Write "true", "bookPartial" or "checkOnly", or leave it out.
