"""The page's controls follow the options' definitions."""

from svmfleet.ui.controls import MAIN, MORE, READING, controls, page_options


def test_every_list_offers_its_default_and_only_values_that_the_option_takes():
    """A list without its default would start at another value."""
    for control in controls(READING + MAIN + MORE):
        if control.choices:
            assert control.default in (None, *control.choices.values()), control.name
        for value in control.choices.values():
            assert getattr(page_options({control.name: value}), control.name) == value
