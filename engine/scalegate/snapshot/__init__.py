"""The indexed cluster, its ledger of resources and devices, and the scheduling checks."""
