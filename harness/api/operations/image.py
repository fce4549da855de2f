"""`image`: build the images that the docker runner uses."""

from collections.abc import Iterator

from harness.envs.settings import read_settings
from harness.run.docker.engine import connect
from harness.run.docker.image import OUR_IMAGES, build_image
from harness.spec.flag_types import Platform
from harness.spec.inputs import Inputs


class ImageRequest(Inputs):
    """The flags of `image`."""

    base: str | None = None
    # More system packages, with spaces between them.
    packages: str | None = None
    platform: Platform | None = None


def build_images(request: ImageRequest) -> Iterator[str]:
    """Build the CPU image and the GPU image, and yield the engine's output as it comes."""
    given = {"BASE": request.base, "EXTRA_PACKAGES": request.packages}
    arguments = {name: value for name, value in given.items() if value}
    for device in OUR_IMAGES:
        yield from build_image(connect(), read_settings(), device, request.platform, arguments)
