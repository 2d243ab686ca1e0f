"""The page's controls follow the options' definitions."""

from svmfleet.options.definitions import describe
from svmfleet.ui.controls import MAIN, MORE, READING, controls, page_options


def test_every_list_offers_its_default_and_only_values_that_the_option_takes():
    """A list without its default would start at another value."""
    for control in controls(READING + MAIN + MORE):
        if control.choices:
            assert control.default in (None, *control.choices.values()), control.name
        for value in control.choices.values():
            assert getattr(page_options({control.name: value}), control.name) == value


def test_the_page_offers_only_the_criteria_that_the_help_names():
    (metric,) = controls(("metric",))
    assert {"nmse", "f1"} <= set(metric.choices)
    assert [name for name in metric.choices if name not in describe()["metric"].help] == []
