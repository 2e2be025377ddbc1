"""What the study can be told."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fbetacut.core.base.section import Section
from fbetacut.core.theory.cell import Cell
from fbetacut.errors import InputError
from fbetacut.schemas.settings.flows import ModelSettings
from fbetacut.schemas.settings.markers import Flag, OutputPath

# Beyond these, one trial takes minutes or gigabytes.
_MAX_DIMENSION = 4
_MAX_SMOOTHNESS = 5
_MAX_POOL = 10**8


def parse_cell(text: str) -> Cell:
    parts = [part.strip() for part in text.split(",")]
    hard = parts[-1] == "bumps"
    try:
        margin, smoothness, dimension = parts[:-1] if hard else parts
        numbers = float(margin.replace("∞", "inf")), float(smoothness), int(dimension)
    except ValueError:
        raise InputError(
            f"{text!r} is no cell; write margin,smoothness,dimension, such as '0.5,2,1', "
            "'inf,1,1' or '2,1,2,bumps'"
        ) from None
    cell = Cell(*numbers, hard)
    if cell.dimension > _MAX_DIMENSION or cell.smoothness > _MAX_SMOOTHNESS:
        raise InputError(
            f"{cell}: the rate would show only at sizes out of reach. Keep d to {_MAX_DIMENSION} "
            f"and s to {_MAX_SMOOTHNESS}"
        )
    return cell


def _possible(text: str) -> str:
    try:
        parse_cell(text)
    except InputError as error:
        raise ValueError(str(error).rstrip(".")) from None
    return text


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _split(value: Any) -> Any:
    return (
        [part.strip() for part in value.strip("[]").split(",")]
        if isinstance(value, str)
        else _listed(value)
    )


def _rising(values: list[Any]) -> list[Any]:
    return sorted(set(values))


Sizes = Annotated[
    list[Annotated[int, Field(ge=50, le=2**22)]], BeforeValidator(_split), AfterValidator(_rising)
]


class PoolQuestion(Section):
    """Does the pool's size matter?"""

    sizes: Sizes = Field([512, 4096], min_length=1, description="The numbers of labels n.")
    ratios: Annotated[
        list[Annotated[float, Field(gt=0, le=10**4)]],
        BeforeValidator(_split),
        AfterValidator(_rising),
    ] = Field([0.1, 1.0, 10.0, 100.0], min_length=1, description="The pool's sizes, as N / n.")
    repeats: int = Field(50, ge=2, le=10_000, description="Samples of each size.")

    @model_validator(mode="after")
    def _pool_fits_in_memory(self) -> Self:
        if (rows := max(self.sizes) * max(self.ratios)) > _MAX_POOL:
            raise ValueError(f"the largest pool has {rows:,.0f} rows; keep it to {_MAX_POOL:,}")
        return self


class LightgbmQuestion(Section):
    """How close does the default estimator come?"""

    sizes: Sizes = Field([512, 4096], min_length=1, description="The numbers of labels n.")
    repeats: int = Field(4, ge=2, le=10_000, description="Samples of each size.")


_CELL_FLAG = Flag(
    "A,S,D",
    repeated=True,
    name="--cell",
    help="Margin, smoothness and dimension, such as 0.5,2,1 or inf,1,1; add ,bumps for the hard "
    "family. Repeat it for more cells. Default: twelve cells.",
)
Cells = Annotated[list[Annotated[str, AfterValidator(_possible)]], BeforeValidator(_listed)]


class StudySettings(ModelSettings):
    cells: Annotated[Cells, _CELL_FLAG] = Field(
        [
            *("0.5,1,1", "0.5,2,1", "1,1,1", "1,2,1", "1,1,2", "1,2,2"),
            *("2,0.5,1", "1.5,1,2", "2,1,2", "1,1,1,bumps", "2,1,2,bumps", "inf,1,1"),
        ],
        min_length=1,
        description="Each is margin,smoothness,dimension; add ,bumps for the hard family.",
    )
    sizes: Annotated[Sizes, Flag("N,N,...")] = Field(
        [2**power for power in range(9, 17)],
        description="The numbers of labels n that the slopes are fitted to.",
    )
    repeats: Annotated[int, Flag("K")] = Field(
        100, ge=2, le=10_000, description="Samples of each size; a gap gets ten times as many."
    )
    gap_sizes: Sizes = Field(
        [128, 512, 2048, 8192],
        min_length=1,
        description="The sizes for an infinite margin, where mistakes soon grow too rare to see.",
    )
    skip: Annotated[
        list[Literal["pool", "lightgbm"]], BeforeValidator(_split), Flag("NAME,NAME")
    ] = Field([], description="Questions to leave out: pool, lightgbm.")
    beta: Annotated[float, Flag("B")] = Field(
        1.0, ge=0.1, le=10, description="How many times more recall matters than precision."
    )
    seed: Annotated[int, Flag("N")] = Field(
        0, ge=0, le=10**9, description="The same seed gives the same figures."
    )
    out: Annotated[OutputPath | None, Flag("FOLDER")] = Field(
        None, description="A folder for a copy of the report, its plots and every trial."
    )
    overwrite: Annotated[bool, Flag()] = Field(
        False, description="Replace files there that no study wrote."
    )
    pool_question: PoolQuestion = PoolQuestion()
    lightgbm_question: LightgbmQuestion = LightgbmQuestion()

    @property
    def parsed_cells(self) -> list[Cell]:
        return list({cell.key: cell for cell in map(parse_cell, self.cells)}.values())

    def design(self, question: str, cell: Cell) -> tuple[list[int], int]:
        """The sizes and the number of repeats that a question takes in this cell."""
        if question == "pool":
            return self.pool_question.sizes, self.pool_question.repeats
        if question == "lightgbm":
            return self.lightgbm_question.sizes, self.lightgbm_question.repeats
        if cell.shape == "gap":
            return self.gap_sizes, 10 * self.repeats
        return self.sizes, self.repeats

    @model_validator(mode="after")
    def _enough_sizes(self) -> Self:
        if len(self.sizes) < 2:
            raise ValueError("sizes: a slope needs two different sizes or more, such as 512,4096")
        return self
