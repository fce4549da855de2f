"""One module for each verb: parse the flags, make one call, print."""
