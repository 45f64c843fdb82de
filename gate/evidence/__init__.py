"""What happened: the interpreter, the sources and what pytest reported."""
