"""Great Expectations decides which comparisons are alerts. It takes seconds to import."""

import os
import threading
from collections.abc import Sequence

os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")

import great_expectations as gx
import pandas as pd
from great_expectations.core import ExpectationSuiteValidationResult, ExpectationValidationResult
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.core.expect_column_pair_values_a_to_be_greater_than_b import (
    ExpectColumnPairValuesAToBeGreaterThanB,
)
from great_expectations.expectations.core.expect_column_values_to_not_be_null import (
    ExpectColumnValuesToNotBeNull,
)
from great_expectations.expectations.core.expect_table_row_count_to_be_between import (
    ExpectTableRowCountToBeBetween,
)
from great_expectations.expectations.expectation import Expectation

from nightcheck.warehouse.drift.metrics import Comparison

COLUMNS = ["p_value", "alpha", "worsening", "floor"]

# The library keeps its current context in a global.
_one_at_a_time = threading.Lock()


def unexpected_rows(comparisons: Sequence[Comparison]) -> list[int]:
    """The positions of those that are beyond both chance and their floor."""
    rows = [[getattr(comparison, column) for column in COLUMNS] for comparison in comparisons]
    rules = [
        ExpectColumnPairValuesAToBeGreaterThanB(
            column_A="p_value", column_B="alpha", or_equal=True
        ),
        ExpectColumnPairValuesAToBeGreaterThanB(
            column_A="floor", column_B="worsening", or_equal=True
        ),
    ]
    # Rules on rows pass when there is no row or no value.
    guards: list[Expectation] = [
        ExpectTableRowCountToBeBetween(min_value=1),
        *(ExpectColumnValuesToNotBeNull(column=column) for column in COLUMNS),
    ]
    validation = _validate(pd.DataFrame(rows, columns=COLUMNS, dtype=float), [*guards, *rules])
    broken: list[set[int]] = []
    for result in validation.results:
        assert result.expectation_config is not None
        if result.expectation_config.type == rules[0].expectation_type:
            broken.append(_broken_rows(result))
        elif not result.success:
            raise RuntimeError(f"The drift statistics are incomplete: {result}")
    beyond_chance, beyond_floor = broken
    return sorted(beyond_chance & beyond_floor)


def _validate(
    frame: pd.DataFrame, expectations: list[Expectation]
) -> ExpectationSuiteValidationResult:
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=ProgressBarsConfig(globally=False),
    )
    with _one_at_a_time:
        context = gx.get_context(project_config=config, mode="ephemeral")
        asset = context.data_sources.add_pandas("warehouse").add_dataframe_asset("comparisons")
        batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
        suite = gx.ExpectationSuite(name="drift", expectations=expectations)
        return batch.validate(suite, result_format="COMPLETE")


def _broken_rows(result: ExpectationValidationResult) -> set[int]:
    # An expectation that raised looks like a failure with no rows, which would read as no alert.
    rows = result.result.get("unexpected_index_list")
    if rows is None or len(rows) != result.result["unexpected_count"]:
        raise RuntimeError(f"A drift expectation could not be evaluated: {result.exception_info}")
    return set(rows)
