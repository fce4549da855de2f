"""A reading, edited so that it runs in a cell."""

from contextlib import suppress

from harness.intake.code import syntax_error
from harness.intake.readings.reading import Reading
from harness.intake.stand_ins.downloads import ask_for_downloads
from harness.intake.stand_ins.folders import move_folders
from harness.intake.stand_ins.keras_data import make_up_keras_data
from harness.intake.stand_ins.notebook import answer_prompts, print_displays
from harness.intake.stand_ins.patch import Patch
from harness.intake.stand_ins.plots import ignore_plots
from harness.intake.stand_ins.script import Script
from harness.intake.stand_ins.tfds_data import make_up_tfds_data
from harness.intake.stand_ins.weights import make_up_weights
from harness.spec.source import UNPARSABLE

_WITHOUT_NETWORK = (make_up_keras_data, make_up_tfds_data, make_up_weights, ask_for_downloads)
_ALWAYS = (move_folders, answer_prompts, print_displays, ignore_plots)


def with_stand_ins(reading: Reading, *, network: bool = False) -> Reading:
    """The reading with stand-ins for its downloads, and with its plots and folders made harmless.

    With `network`, downloads are left alone. A script that needs nothing comes back as it is.
    """
    script = None
    for step in _ALWAYS if network else (*_WITHOUT_NETWORK, *_ALWAYS):
        # A step that cannot be done leaves the script as it was, to stop with its own error.
        with suppress(*UNPARSABLE):
            if not script or script.code != reading.code:
                script = Script(reading.code)
            patch = Patch(script)
            step(patch)
            edited = patch.applied_to(reading)
            if edited.code == reading.code or not syntax_error(edited.code):
                reading = edited
    return reading
