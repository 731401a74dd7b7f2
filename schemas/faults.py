"""Reads a case's faults, and expands a matrix into its rows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from nightcheck.schemas.check_specs import check_specs, entries_of
from nightcheck.schemas.errors import NightcheckError, Place, suggest
from nightcheck.schemas.nodes import Node
from nightcheck.schemas.suite import Case, CheckSpec
from nightcheck.schemas.text import digest
from nightcheck.schemas.tools import INJECTIONS, Fault, Tool
from nightcheck.schemas.validation import validated

ROW_SORTS = ("control", "fault", "recovery")


def with_faults(case: Case, written: Node, tools: Mapping[str, Tool]) -> list[Case]:
    """The case with its faults, or all the rows of its matrix."""
    if written.value == "matrix":
        return list(_matrix(case, Node({}, written.place), tools))
    if isinstance(written.value, dict) and list(written.value) == ["matrix"]:
        return list(_matrix(case, written.get("matrix"), tools))
    return [replace(case, faults=tuple(_fault(entry, tools) for entry in entries_of(written)))]


def require_tool(name: str, tools: Mapping[str, Tool], place: Place) -> None:
    if name not in tools:
        raise NightcheckError(f'The suite has no tool "{name}". {suggest(name, tools)}', place)


def _fault(node: Node, tools: Mapping[str, Tool]) -> Fault:
    if not isinstance(node.value, dict):
        message = 'Write "faults: matrix", or a list such as [{tool: lookup, inject: timeout}].'
        raise NightcheckError(message, node.place)
    fault = validated(Fault, node.plain(), node, prefix="fault: ")
    require_tool(fault.tool, tools, node.get("tool").place)
    return fault


def _matrix(case: Case, extra: Node, tools: Mapping[str, Tool]) -> Iterator[Case]:
    for sort in extra.value or ():
        if sort not in ROW_SORTS:
            message = f"A matrix takes checks under {', '.join(ROW_SORTS)}, and nothing else."
            raise NightcheckError(message, extra.place)
    sources = [name for name, tool in tools.items() if not tool.effect]
    if not sources or len(sources) == len(tools):
        message = (
            'A matrix needs a tool with "effect: true", and one without to inject faults into.'
        )
        raise NightcheckError(message, extra.place)

    def row(sort: str, name: str, *faults: Fault) -> Case:
        # What the case expects of a sound run says nothing about a faulty one.
        own = [spec for spec in case.checks if sort == "control" or not spec.implied]
        own += check_specs(extra.get(sort))
        wanted = ["guarded", "effect"] if sort == "control" else ["guarded"]
        named = {spec.name for spec in own}
        own += [CheckSpec(name, None, extra.place) for name in wanted if name not in named]
        return replace(
            case,
            id=f"{case.id}/{name}",
            tags=(*case.tags, sort),
            checks=tuple(own),
            faults=faults,
            given_hash=digest([case.given_hash, name]),
            content_hash=digest([case.content_hash, name]),
        )

    yield row("control", "control")
    for tool in sources:
        for inject in INJECTIONS:
            yield row("fault", f"{tool}/{inject}", Fault(tool=tool, inject=inject))
        yield row("recovery", f"{tool}/recovery", Fault(tool=tool, inject="timeout", times=1))
