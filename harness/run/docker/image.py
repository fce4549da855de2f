"""Our own images: finding them, and building them from Dockerfile.gpu."""

import io
import shlex
import tarfile
from collections.abc import Iterator
from pathlib import Path

import docker

from harness.envs.settings import IndexSettings, without_urls
from harness.errors import Unavailable
from harness.run.docker.engine import Image, docker_platform, engine_errors, find_image

# By device, which is also the name of the Dockerfile's target.
OUR_IMAGES = {"cpu": "repro-matrix:cpu", "gpu": "repro-matrix:gpu"}

_PACKAGE = Path(__file__).resolve().parents[2]
_DOCKERFILE = "Dockerfile.gpu"


def our_image(client: docker.DockerClient, name: str, platform: str) -> Image:
    """The image in which we build and run. Raises Unavailable if it is missing."""
    image = find_image(client, name)
    if image is None:
        raise Unavailable(f"there is no image {name}: build it with `repro-matrix image`")
    if image.platform != platform:
        raise Unavailable(
            f"the image {name} is for {docker_platform(image.platform)}: "
            f"build it with `repro-matrix image --platform {docker_platform(platform)}`"
        )
    return image


def certificates(settings: IndexSettings) -> bytes:
    """The user's certificate bundle, or nothing."""
    path = Path(settings.certificates or "")
    return path.read_bytes() if path.is_file() else b""


def build_image(
    client: docker.DockerClient,
    settings: IndexSettings,
    device: str,
    platform: str | None,
    arguments: dict[str, str],
) -> Iterator[str]:
    """Build our image for a device, and yield the builder's output as it comes."""
    with engine_errors():
        for event in client.api.build(
            fileobj=_context(settings),
            custom_context=True,
            dockerfile=_DOCKERFILE,
            target=device,
            tag=OUR_IMAGES[device],
            buildargs=arguments,
            platform=platform and docker_platform(platform),
            network_mode="host",
            rm=True,
            forcerm=True,
            decode=True,
        ):
            if "error" in event:
                raise Unavailable(f"the image was not built: {without_urls(event['error'])}")
            yield without_urls(event.get("stream", ""))


def _context(settings: IndexSettings) -> io.BytesIO:
    """The build context, as a tar archive."""
    folder = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
    names = (_DOCKERFILE, "pyproject.toml", "constraints.txt")
    files = {name: (folder / name).read_bytes() for name in names}
    files["certificates.pem"] = certificates(settings)
    # In a file, since a build argument would show in the image's history.
    files["index.sh"] = _index_script(settings, bool(files["certificates.pem"])).encode()
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    context.seek(0)
    return context


def _index_script(settings: IndexSettings, certified: bool) -> str:
    """A shell script that points pip and uv at the user's indexes.

    An image's build cannot see this machine's folders, so indexes in folders are left out.
    """
    default, extra = (
        " ".join(url for url in urls if url and not url.startswith("file:"))
        for urls in ([settings.default], settings.extra)
    )
    bundle = "/context/certificates.pem" if certified else ""
    variables = {
        "PIP_INDEX_URL": default,
        "UV_DEFAULT_INDEX": default,
        "PIP_EXTRA_INDEX_URL": extra,
        "UV_INDEX": extra,
        "UV_INDEX_STRATEGY": "unsafe-best-match" if settings.pooled else "",
        "PIP_CERT": bundle,
        "SSL_CERT_FILE": bundle,
    }
    return "".join(f"export {n}={shlex.quote(v)}\n" for n, v in variables.items() if v)
