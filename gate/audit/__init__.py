"""Pure functions from the contract and the evidence to findings."""
