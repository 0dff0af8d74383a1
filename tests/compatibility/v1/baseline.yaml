apiVersion: scalegate/v1
kind: Baseline
findings:
- subject: Deployment/shop/checkout
  reason: NotEnoughPdb
  severity: error
