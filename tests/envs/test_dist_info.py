"""Versions from the names of metadata folders."""

from harness.envs.dist_info import installed_versions


def test_the_first_folder_of_each_package_gives_its_version():
    entries = [
        "tf_keras-2.17.0.dist-info",
        "Keras-2.2.4-py3.6.egg-info",
        "keras-3.6.0.dist-info",
        "torch-2.5.0+cpu.dist-info",
        "unversioned.egg-info",
        "plain-module.py",
        "keras",
    ]
    assert list(installed_versions(entries).items()) == [
        ("keras", "2.2.4"),
        ("tf-keras", "2.17.0"),
        ("torch", "2.5.0+cpu"),
    ]
