"""One verdict, many renderings. Only this package and `gate.cli` print."""
