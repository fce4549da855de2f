"""Errors that a script stores, or rightly gets on its way to the bug, show in its output."""

from harness.intake.readings.find import readings_of
from harness.intake.thread import from_text
from tests.support.readings import best, fenced
from tests.support.sightings import executed

START = "import keras\n"


def output_of(reading):
    return executed(reading.code.replace(START, "")).stdout.decode()


def test_an_error_that_is_only_stored_is_printed_too():
    code = (
        "seen = {}\ntry:\n    1 / 0 + keras.f()\nexcept Exception as e:\n    seen['err'] = str(e)\n"
    )
    reading = best(fenced(START + code))
    assert output_of(reading) == "ZeroDivisionError division by zero\n"
    assert "Printed each error that the script only stores." in reading.edits


def test_a_handler_that_tells_of_its_error_is_left_alone():
    code = START + "try:\n    keras.f()\nexcept Exception as e:\n    print('no:', e)"
    assert best(fenced(code)).code.strip() == code


def test_a_second_reading_goes_past_the_line_that_rightly_raises():
    code = "keras = None\n# Eager: raises an error\nprint(1 / 0)\nprint(2)  # succeeds silently"
    posted, past = readings_of(from_text(fenced(START + code))).scripts
    assert "try:" not in posted.code
    assert output_of(past) == "2\n"


def test_output_that_parses_as_python_is_never_printed_as_if_it_were_computed():
    text = fenced(START + "print(keras.f())") + "\n" + fenced("[np.float32(1.0), np.float32(-2.5)]")
    assert not any("_echo" in reading.code for reading in readings_of(from_text(text)).scripts)
