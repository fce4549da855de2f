"""The command line. A verb parses its flags, calls one operation of `harness.api`, and prints."""
