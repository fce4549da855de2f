"""Scripts for a shrink to work on, and a way to compare its results."""

import ast
import textwrap

HEADER = """\
# /// script
# dependencies = ["widget==1.2.0"]
#
# [tool.repro]
# symptom = { exception = "widget is broken" }  # as reported
# ///
"""
FILLER = "".join(f"n{i} = [{i}]\nn{i}.append(1)\nprint(n{i})\n" for i in range(15))


def same_code(one, other):
    return ast.unparse(ast.parse(textwrap.dedent(one))) == ast.unparse(ast.parse(other))
