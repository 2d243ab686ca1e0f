"""Where the reader asks, the error names the option and its choices."""

import pickle

import pytest

from svmfleet.core.errors import Question

CODES = "a,y\n" + "".join(f"{i}.5,{i % 3}\n" for i in range(9))


@pytest.mark.parametrize(
    ("content", "options", "option", "choices"),
    [
        ("a;y\n1,234;2.5\n5.678;3,5\n", {"target": ()}, "target", ("a", "y")),
        (CODES, {"target": "z"}, "target", ("a", "y")),
        ("a;y\n1,234;2\n5,678;3\n", {}, "decimal", ("point", "comma")),
        ("t,a,y\n01/02/2024,1,2\n02/01/2024,2,3\n", {"time_column": "t"}, "date_order", ("dmy", "mdy")),
        ("é,y\n1,2\n".encode("cp1252"), {"encoding": "utf-8"}, "encoding", ()),
        ("\n" + CODES, {"header_row": 1}, "header_row", ()),
        (CODES, {}, "task", ("classes", "regression")),
    ],
)
def test_a_question_names_its_option(load, content, options, option, choices):
    with pytest.raises(Question) as asked:
        load(content, **{"target": "y"} | options)
    question = pickle.loads(pickle.dumps(asked.value))
    assert (question.option, question.choices) == (option, choices)
    assert f"--{option.replace('_', '-')}" in str(question)
