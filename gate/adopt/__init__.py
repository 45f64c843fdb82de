"""What writes a contract for the user: `gate init`, `gate waive` and `gate registry new`."""
