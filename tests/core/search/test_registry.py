from pathlib import Path

import pytest
from landscape import CUBE
from msgspec import structs

from svmfleet.core.candidate import Candidate
from svmfleet.core.errors import InputError
from svmfleet.core.search.registry import SEARCHES, parse_settings
from svmfleet.core.search.space import Space

SPACE = Space(Candidate(), CUBE)


def test_text_from_the_command_line_is_converted():
    settings = parse_settings("ga", {"islands": "8", "crossover-rate": "0.9", "crossover": "average"}, SPACE)
    assert (settings.islands, settings.crossover_rate, settings.crossover) == (8, 0.9, "average")


@pytest.mark.parametrize(
    ("search", "raw", "budget", "message"),
    [
        ("bfs", {"islands": 2}, None, "no setting 'islands'. Its settings are rule, regions, split_c"),
        ("grid", {"regions": 2}, None, "It takes none"),
        ("ga", {"crossover": "mix"}, None, "one of .*blend.*, not 'mix'"),
        ("ga", {"islands": "0"}, None, "whole number from 1 to 1,000, not '0'"),
        ("ga", {"islands": 2.5}, None, "whole number"),
        ("pso", {"c1": "nan"}, None, "number from 0 to 10"),
        ("pso", {"c1": 2, "c2": 2}, None, "c1 . c2 above 4"),
        ("pso", {"variant": "constriction", "inertia_end": 0.2}, None, "no effect"),
        ("bfs", {"regions": 9}, 16, "8 points, too few for 9 regions"),
        ("bfs", {"split_c": 5}, None, "range of C"),
        ("ga", {"split_c": 5}, None, "range of C"),
        ("uniform", {"refine": 5}, 11, "budget of 12"),
        ("random", {}, 10**9, "over the limit"),
    ],
)
def test_bad_settings_are_refused_with_the_reason(search, raw, budget, message):
    with pytest.raises(InputError, match=message):
        parse_settings(search, raw, SPACE, budget)


@pytest.mark.parametrize("search", SEARCHES)
def test_every_setting_has_limits_and_is_in_the_manual(search):
    manual = (Path(__file__).parents[3] / "docs" / "searches.md").read_text(encoding="utf-8")
    for field in structs.fields(SEARCHES[search].settings):
        assert f"`{field.name}`" in manual
        with pytest.raises(InputError, match="must be"):
            parse_settings(search, {field.name: "-1"}, SPACE)
