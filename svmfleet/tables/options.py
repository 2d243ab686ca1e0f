"""The options that say how to read a table and what its columns are for."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

TaskName = Literal["regression", "classes"]
Columns = tuple[str, ...]  # each item: a name, or names, 1-based positions and ranges joined by commas


class ReadOptions(Struct, frozen=True, kw_only=True):
    """Overrides of what is otherwise detected in a file."""

    format: Annotated[
        Literal["text", "workbook", "arff", "libsvm"] | None,
        Meta(description="The kind of file. Default: told from its content."),
    ] = None
    sheet: Annotated[
        str | None,
        Meta(description="A workbook's sheet, by name or position. Default: the first with a table."),
    ] = None
    encoding: Annotated[
        str | None, Meta(description="The text's encoding, such as cp1251. Default: detected.")
    ] = None
    separator: Annotated[
        str | None,
        Meta(description="What divides the columns: one character, 'tab' or 'space'. Default: detected."),
    ] = None
    decimal: Annotated[
        Literal["point", "comma"] | None, Meta(description="The decimal mark. Default: detected.")
    ] = None
    header_row: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        Meta(description="The row that holds the columns' names, or 0 for none. Default: detected."),
    ] = None
    date_order: Annotated[
        Literal["dmy", "mdy"] | None,
        Meta(description="Whether 01/02/2024 starts with the day or the month. Default: detected."),
    ] = None
    blank: Annotated[
        tuple[str, ...],
        Meta(
            description="A word or number that means a blank, such as -999, in place of NA, ? and the like. "
            "Repeat it for several; '' leaves only empty cells."
        ),
    ] = ()


class TableOptions(ReadOptions, frozen=True, kw_only=True):
    """What each column is for."""

    target: Annotated[
        Columns,
        Meta(
            description="The columns to predict: names, positions from 1, or ranges such as 33-41. "
            "Default for a table with no header: the last."
        ),
    ] = ()
    features: Annotated[
        Columns, Meta(description="The columns to predict from. Default: those with no other use.")
    ] = ()
    ignore: Annotated[Columns, Meta(description="Columns to leave out of the features.")] = ()
    categorical: Annotated[
        Columns, Meta(description="Columns whose values are categories, even if they look like numbers.")
    ] = ()
    weight: Annotated[
        str | None, Meta(description="A column of weights that multiply C. Weight 0 leaves a row out.")
    ] = None
    fold_column: Annotated[str | None, Meta(description="A column that names each row's fold.")] = None
    group: Annotated[
        Columns,
        Meta(description="Rows equal in all these columns stay in one fold. In a forecast, a series."),
    ] = ()
    time_column: Annotated[
        str | None, Meta(description="A column of dates or numbers. Folds then run forward in time.")
    ] = None
    lags: Annotated[
        tuple[str, ...],
        Meta(
            description="Forecast from these past values of the targets, such as 1-12 or 1,2,24, "
            "where 1 is the latest known. Default with --horizon: auto."
        ),
    ] = ()
    horizon: Annotated[
        int, Meta(ge=1, le=10_000, description="Forecast each of so many time steps ahead.")
    ] = 1
    season: Annotated[
        tuple[str, ...],
        Meta(
            description="The steps in a forecast's season, such as 12 or 24,168, or none. "
            "Default: from the dates, or else from the values."
        ),
    ] = ()
    known_ahead: Annotated[
        Columns,
        Meta(
            description="Features of a forecast that are known in advance, such as holidays. "
            "The others enter with their latest known value."
        ),
    ] = ()

    @property
    def forecasts(self) -> bool:
        return bool(self.lags) or self.horizon > 1
