"""The kinds of option that checks share: JSONPaths and regular expressions."""

import json
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeVar

import jsonpath
import regex
from pydantic import BeforeValidator, GetCoreSchemaHandler, GetJsonSchemaHandler, GetPydanticSchema
from pydantic_core import CoreSchema, core_schema

REGEX_SECONDS = 2.0

T = TypeVar("T")


def _list_or_item(schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
    of_list = handler(schema)
    return {"anyOf": [of_list, of_list["items"]]}


# A list option, of which a single item may be written bare.
Several = Annotated[
    list[T],
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
    GetPydanticSchema(get_pydantic_json_schema=_list_or_item),
]


class Parsed:
    """An option that is parsed when the suite loads, so that a mistake in it costs no call."""

    json_schema: Any = {"type": "string"}

    def __init__(self, written: object) -> None:
        raise NotImplementedError

    @classmethod
    def _validate(cls, written: object) -> Self:
        return written if isinstance(written, cls) else cls(written)

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, __: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(cls._validate)

    @classmethod
    def __get_pydantic_json_schema__(cls, _: CoreSchema, __: GetJsonSchemaHandler) -> Any:
        return dict(cls.json_schema)


@dataclass(frozen=True)
class Match:
    """A value in a document, and the keys and indexes that lead to it."""

    parts: tuple[str | int, ...]
    value: Any

    @property
    def path(self) -> str:
        return "$" + "".join(map(_path_step, self.parts))


def _path_step(part: str | int) -> str:
    if isinstance(part, str) and part.isidentifier():
        return f".{part}"
    return f"[{json.dumps(part, ensure_ascii=False)}]"


class JsonPath(Parsed):
    """One JSONPath or a list of them."""

    json_schema = {"type": ["string", "array"], "items": {"type": "string"}}

    def __init__(self, written: object) -> None:
        paths: list[Any] = written if isinstance(written, list) else [written]
        if not paths or not all(isinstance(path, str) for path in paths):
            raise ValueError('give a JSONPath such as "$.status", or a list of them')
        self._written = " or ".join(paths)
        self._queries = [_compile_path(path) for path in paths]

    def __str__(self) -> str:
        return self._written

    @property
    def singular(self) -> bool:
        """Whether it can match one value at most."""
        first, *others = self._queries
        return not others and isinstance(first, jsonpath.JSONPath) and first.singular_query()

    def find(self, document: Any) -> list[Match]:
        # The library would parse a document that is a string as JSON once more.
        data = json.dumps(document) if isinstance(document, str) else document
        found = {
            match.parts: match.obj for query in self._queries for match in query.finditer(data)
        }
        return [Match(parts, value) for parts, value in found.items()]


def _compile_path(path: str) -> Any:
    if not path.strip():
        raise ValueError('the JSONPath is empty. The whole document is "$"')
    try:
        return jsonpath.compile(path)
    except jsonpath.JSONPathError as error:
        raise ValueError(f'"{path}" is not a JSONPath: {error.message}') from None


class Regex(Parsed):
    """A user's regular expression, with a limit on the time that it may take."""

    def __init__(self, written: object) -> None:
        if isinstance(written, bool) or not isinstance(written, str | int | float):
            raise ValueError("give a regular expression as text, in quotes")
        try:
            self._pattern = regex.compile(str(written))
        except regex.error as error:
            raise ValueError(f'"{written}" is not a regular expression: {error}') from None

    def __str__(self) -> str:
        return f"/{self._pattern.pattern}/"

    def search(self, text: str) -> "regex.Match[str] | None":
        try:
            return self._pattern.search(text, timeout=REGEX_SECONDS)
        except TimeoutError:
            message = f"{self} took more than {REGEX_SECONDS:g} s. Avoid nested repeats in it"
            raise TimeoutError(message) from None
