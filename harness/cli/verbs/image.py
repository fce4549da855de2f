"""`repro-matrix image`."""

import click

from harness.cli import exits, flags


@click.command()
@click.option("--base", metavar="IMAGE", help="A Debian or Ubuntu with Python 3.11 or later.")
@click.option("--packages", metavar="NAMES", help='More system packages, such as "g++ graphviz".')
@flags.platform
def image(**keywords: object) -> int:
    """Build the CPU and GPU images that --runner docker uses."""
    from harness.api.operations.image import ImageRequest, build_images

    for text in build_images(ImageRequest.parse(**keywords)):
        click.echo(text, nl=False)
    return exits.DONE
