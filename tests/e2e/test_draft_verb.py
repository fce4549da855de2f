from support.drafts import follow

SCRIPT = """
    # /// script
    # dependencies = ["keras", "addon"]
    # [tool.repro]
    # symptom = { output = "BUG" }
    # args = ["a b"]
    # env = { SWITCH = "on" }
    # ///
    import os, sys
    from importlib.metadata import distributions
    import keras
    print("BUG", sys.argv[1:], os.environ["SWITCH"], keras.backend.backend())
    print(sorted((d.name, d.version) for d in distributions()))
"""


def test_the_script_and_command_of_a_draft_rebuild_the_environment_that_ran(project, index):
    # It needs an exclusion, the old TensorFlow an override, and the widget a date.
    index.publish("addon", "1.0", "2023-01-01", requires=["tensorflow", "widget"])
    project.write("bug.py", SCRIPT)
    refused = project.cli("draft", "bug.py")
    (cell,) = project.run("bug.py", "--env", "keras==3.3.3 tensorflow==2.15.0")
    draft = project.cli("draft", "bug.py")
    done = follow(draft.stdout, "bug.py", project.path.parent / "theirs", project.environ)

    assert refused.returncode == 2, refused.stderr
    assert refused.stdout == ""
    assert "repro-matrix run bug.py" in refused.stderr
    assert "\nFor keras-team/keras: " in draft.stderr
    assert done.stdout.startswith("BUG ['a b'] on tensorflow\n"), done.stderr
    assert done.stdout == (project.path / cell["stdout"]).read_text()
