"""The automaton, the record codec and the template parser: the same C that the kernel runs."""
