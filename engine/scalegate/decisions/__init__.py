"""One driver per policy: it walks the subjects in a fixed order, asks the rules, and applies each verdict."""
