"""The Docker engine that DOCKER_HOST names. `.ci/engine` starts one."""

from contextlib import closing
from functools import cache

from harness.errors import Unavailable
from harness.run.docker.containers import OWNER_LABEL, owner_of
from harness.run.docker.engine import connect, find_image
from harness.run.docker.image import OUR_IMAGES
from support.needs import needs

IMAGE = OUR_IMAGES["cpu"]


@cache
def client():
    return connect()


def needs_engine():
    try:
        with closing(connect()) as engine:
            found = find_image(engine, IMAGE)
    except Unavailable:
        found = None
    needs(found, f"a Docker engine with {IMAGE}, from `nox -s image`")


def _of(cache_folder):
    return {"label": f"{OWNER_LABEL}={owner_of(cache_folder.resolve())}"}


def containers(cache_folder):
    """The ids of the containers that runs with this cache have made."""
    return {one["Id"] for one in client().api.containers(all=True, filters=_of(cache_folder))}


def in_volumes(cache_folder, command):
    """The output of a shell command, run where all of a cache's volumes are folders."""
    names = [volume.name for volume in client().volumes.list(filters=_of(cache_folder))]
    return client().containers.run(
        IMAGE,
        ["sh", "-c", command],
        volumes=[f"{name}:/volumes/{name}" for name in names],
        working_dir="/volumes",
        network_mode="none",
        remove=True,
    )


def clear_away(cache_folder):
    for container in containers(cache_folder):
        client().api.remove_container(container, force=True, v=True)
    for volume in client().volumes.list(filters=_of(cache_folder)):
        volume.remove()
