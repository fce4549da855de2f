import pytest

from harness.envs.sources.unbuilt import Layout


def below(folder, files):
    return {f"{folder}{path}": data for path, data in files.items()}


@pytest.mark.parametrize("folder", ["", "src/", "python/lib/"])
def test_files_are_added_changed_and_removed_wherever_the_package_lies(folder):
    wheel = {"kit/__init__.py": b"", "kit/old/a.py": b"a", "kit/b.py": b"b", "tool.py": b"tool"}
    other = {"kit/__init__.py": b"1", "kit/new/a.json": b"{}", "kit/b.py": b"b", "tool.py": b"2"}
    rest = below(folder, {"setup.py": b"", "kit_extras/c.py": b"c"}) | {"tests/__init__.py": b""}

    layout = Layout(below(folder, wheel) | rest, wheel, ["kit", "tool"])

    assert layout.layer(below(folder, other) | rest) == other


def test_a_folder_that_the_build_moves_up_is_moved_as_in_keras():
    def source(version):
        api = {"api/__init__.py": b"api" + version, "api/ops/__init__.py": b"ops" + version}
        return below("kit/", api | {"__init__.py": b"for a checkout", "src/a.py": b"a" + version})

    def wheel(version):
        files = {"__init__.py": b"api", "ops/__init__.py": b"ops", "src/a.py": b"a"}
        return below("kit/", {path: data + version for path, data in files.items()})

    assert Layout(source(b"1"), wheel(b"1"), ["kit"]).layer(source(b"2")) == wheel(b"2")


def test_what_the_build_made_is_borrowed_and_what_it_rewrote_only_from_the_same_text():
    source = {"kit/__init__.py": b"top", "kit/a.py": b"a = $1", "kit/b.py": b"b = $1"}
    made = {"kit/_version.py": b"1", "kit-1.dist-info/METADATA": b"m"}
    wheel = source | made | {"kit/a.py": b"a = 1", "kit/b.py": b"b = 1"}

    layer = Layout(source, wheel, ["kit"]).layer(source | {"kit/b.py": b"b = $2"})

    assert layer == wheel | {"kit/b.py": b"b = $2"}
