"""What each verb does: a typed request and a listener go in, and all that was found comes out.

The command line and the public functions both call these, and only print the outcome or convert it
to a public result. Nothing here prints or touches signals. These modules are internal.
"""
