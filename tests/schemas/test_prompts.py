from pathlib import Path

import pytest

from nightcheck.schemas.errors import NightcheckError, Place
from nightcheck.schemas.prompts import fill_system, fixed_start, render_prompt
from nightcheck.schemas.suite import Case


def case(value, **columns):
    return Case(
        id="a",
        input=value,
        expected="secret",
        columns=columns,
        given_hash="",
        content_hash="",
        place=Place(Path("c.csv"), 3),
    )


@pytest.mark.parametrize("text", ["{{ 7*7 }}", "{% raw", "${HOME}", "$(id)", "<&>", "{{ to }}"])
def test_an_input_is_sent_as_it_stands(text):
    assert render_prompt("> {{ input }}\n", case(text, to="x")) == f"> {text}\n"
    assert fill_system("> {{ input }}", case(text, to="x")) == f"> {text}"


def test_lists_and_objects_render_as_json():
    rendered = render_prompt("{{ input }} {{ input.items }}", case({"items": ["é", True, None]}))
    assert rendered == '{"items": ["é", true, null]} ["é", true, null]'


@pytest.mark.parametrize("template", ["{{ nope }}", "{{ input.__class__ }}", "{{ 1 / 0 }}"])
def test_a_failure_to_render_names_the_case(template):
    with pytest.raises(NightcheckError, match=r"c\.csv:3: The prompt cannot be filled"):
        render_prompt(template, case("a"))


@pytest.mark.parametrize(
    ("template", "start"),
    [
        ("Rules\n{{ input }} end", "Rules\n"),
        ("A {# note #}{% raw %}{{ B }}{% endraw %} {{- input }}", "A {{ B }}"),
        ("A{% if input %}B{% endif %}C", "A"),
        ("{{ input }} A", ""),
        ("Only text\n", "Only text\n"),
    ],
)
def test_the_fixed_start_is_what_every_rendering_starts_with(template, start):
    assert fixed_start(template) == start
    assert render_prompt(template, case("a")).startswith(start)


def test_a_system_prompt_has_only_plain_columns_filled_in():
    rest = " {{ expected }} {{ other }} {{ to | upper }} {% if %}"
    assert fill_system("{{to}} {{ to }}" + rest, case("a", to="Al")) == "Al Al" + rest


def test_a_column_may_be_empty_only_where_the_prompt_has_a_default(load):
    files = {"c.csv": "input,expected,First Name\na,x,Al\nb,x,\n"}
    with pytest.raises(NightcheckError, match=r'c\.csv:3: This case has no "first_name"'):
        load("target: {model: m, prompt: '{{ first_name }}'}\ncases: c.csv", files)
    prompt = '{{ first_name | default("you") }}'
    suite = load(f"target: {{model: m, prompt: '{prompt}'}}\ncases: c.csv")
    assert [render_prompt(prompt, each) for each in suite.cases] == ["Al", "you"]


def test_a_column_named_like_a_jinja_function_tells_cases_apart(load):
    files = {"c.csv": "range,expected\n1-2,x\n3-4,x\n"}
    assert len(load("target: {model: m, prompt: '{{ range }}'}\ncases: c.csv", files).cases) == 2
