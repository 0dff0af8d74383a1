"""The operator's questions: why is this node still here, what would free it, and will this job fit."""
