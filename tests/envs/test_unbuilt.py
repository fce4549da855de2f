import pytest

from harness.envs.sources.unbuilt import made_by_the_build, unbuilt_layer


@pytest.mark.parametrize("folder", ["", "src/", "python/lib/"])
def test_modules_are_taken_from_wherever_they_are_nearest_the_top(folder):
    wanted = {"kit/__init__.py": b"top", "kit/data.json": b"{}", "tool.py": b"tool"}
    source = {f"{folder}{path}": data for path, data in wanted.items()}
    source |= {f"{folder}{path}": b"" for path in ("kit_extras/a.py", "mytool.py", "setup.py")}
    source |= {"docs/examples/old/kit/__init__.py": b"a copy"}

    assert unbuilt_layer(source, ["kit", "tool", "absent"]) == wanted


def test_a_file_that_the_source_has_is_not_borrowed_from_the_wheel():
    wheel = {"kit/__init__.py": b"", "kit/_version.py": b"1", "kit-1.dist-info/METADATA": b"m"}

    made = made_by_the_build(wheel, {"src/kit/__init__.py": b""}, ["kit"])

    assert list(made) == ["kit/_version.py", "kit-1.dist-info/METADATA"]
