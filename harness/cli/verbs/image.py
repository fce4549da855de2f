"""`repro-matrix image`."""

import click

from harness.cli import exits, flags


@click.command()
@click.option("--base", metavar="IMAGE", help="A Debian or Ubuntu with Python 3.11 or later.")
@click.option("--packages", metavar="NAMES", help='More system packages, such as "g++ graphviz".')
@flags.platform
def image(base: str | None, packages: str | None, platform: str | None) -> int:
    """Build the CPU and GPU images that --runner docker uses."""
    from harness.envs.settings import read_settings
    from harness.errors import Unavailable
    from harness.run.docker.engine import connect
    from harness.run.docker.image import OUR_IMAGES, build_image

    given = {"BASE": base, "EXTRA_PACKAGES": packages}
    arguments = {name: value for name, value in given.items() if value}
    try:
        for device in OUR_IMAGES:
            for text in build_image(connect(), read_settings(), device, platform, arguments):
                click.echo(text, nl=False)
    except Unavailable as error:
        click.echo(f"error: {error}", err=True)
        return exits.UNAVAILABLE
    return exits.DONE
