"""A suite's cases as they are written: every row, with no sample taken and no matrix expanded."""

from dataclasses import dataclass, replace
from pathlib import Path

from nightcheck.schemas.case_rows import CASE_FIELDS, file_rows, inline_rows
from nightcheck.schemas.cases import build_cases
from nightcheck.schemas.check_specs import check_specs
from nightcheck.schemas.encoding import read_data
from nightcheck.schemas.errors import Place
from nightcheck.schemas.json_nodes import parse_json
from nightcheck.schemas.prompts import placeholders
from nightcheck.schemas.rows import Row, Table
from nightcheck.schemas.suite import Case, CheckSpec, Suite
from nightcheck.schemas.suite_file import CaseFile, SuiteFile
from nightcheck.schemas.validation import validated
from nightcheck.schemas.variants import load_variants
from nightcheck.schemas.yaml_nodes import parse_yaml


@dataclass(frozen=True)
class CaseTable:
    suite: Suite
    table: Table
    # The columns that the target meets, on which default ids rest.
    variables: frozenset[str]
    checks: tuple[CheckSpec, ...]
    source: CaseFile | None

    @classmethod
    def of(cls, suite: Suite) -> "CaseTable":
        text, is_json = read_data(suite.file), suite.file.suffix.lower() == ".json"
        [root] = parse_json(text, suite.file) if is_json else parse_yaml(text, Place(suite.file))
        given = {key: value for key, value in root.setting().items() if value is not None}
        written = validated(SuiteFile, given, root)
        variants = load_variants(written, root, suite.documents).values()
        used = {name for each in variants for name in (*placeholders(each.system), *each.variables)}
        variables = frozenset(used - (set(CASE_FIELDS) - {"input"}))
        checks, node = check_specs(root.get("checks")), root.get("cases")
        source = CaseFile(file=written.cases) if isinstance(written.cases, str) else written.cases
        if isinstance(source, CaseFile):
            return cls(suite, file_rows(source, node, variables, []), variables, checks, source)
        return cls(suite, inline_rows(node, variables), variables, checks, None)

    @property
    def file(self) -> Path | None:
        return self.suite.folder / self.source.file if self.source else None

    def case_of(self, row: Row) -> Case:
        first, *matrix = build_cases([row], self.variables, self.checks, self.suite.tools, [])
        return replace(first, id=first.id.removesuffix("/control")) if matrix else first
