"""What each verb does: a typed request and a listener go in, and all that was found comes out.

The command line and the public functions both call these, and only word or narrow the outcome.
Nothing here prints or touches signals. These modules are internal, and may change.
"""
