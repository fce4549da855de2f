"""Log parsing, signatures, verdicts and claims. No I/O."""
