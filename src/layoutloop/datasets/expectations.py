"""Runs a Great Expectations suite on a frame, and stops the run at the first expectation that fails."""

from collections.abc import Sequence

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.expectations import Expectation

from layoutloop.errors import UserError

_USUAL_CURE = "correct or remove those records in their source"


def require(subject: object, frame: pd.DataFrame, expectations: Sequence[Expectation]) -> dict[str, int]:
    """Returns how many rows met how many expectations. The column `id` names a row, and `notes` give a cure."""
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("tables").add_dataframe_asset("table")
    batch = asset.add_batch_definition_whole_dataframe("rows").get_batch({"dataframe": frame})
    for outcome in batch.validate(gx.ExpectationSuite("table", list(expectations))).results:
        if not outcome.success:
            config, rows = outcome.expectation_config, outcome.result.get("partial_unexpected_index_list")
            column = f" on {config.kwargs['column']}" if "column" in config.kwargs else ""
            where = f"{len(frame)} rows"
            if rows:
                where = f"{outcome.result['unexpected_count']} rows, first {frame['id'][rows[0]]}"
            raise UserError(f"{subject} fails {config.type}{column} ({where}); {config.notes or _USUAL_CURE}")
    return {"rows": len(frame), "expectations": len(expectations)}
