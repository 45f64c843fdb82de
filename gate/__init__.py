"""Gatewright. The Python API is `gate.sessions` and `gate.guards`."""
