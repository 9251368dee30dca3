"""Prediction matrices: nested lists, .npy and .npz. Nothing is ever unpickled."""

import math
import tokenize
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from ...model import limits
from ...model.notes import InputError, refusal
from ...model.runs import RunMatrix
from ..io.source import BLOCK_BYTES, Source

NPY_MAGIC = npy.MAGIC_PREFIX


def _bad(file: str, problem: str) -> InputError:
    return refusal("bad_matrix", file=file, problem=problem)


def _check(shape: tuple[int, ...], dtype: np.dtype[Any], file: str) -> None:
    if dtype.kind not in "biuf":
        raise _bad(file, "this one holds text, nulls or Python objects")
    if len(shape) != 2 or min(shape) < 0:
        raise _bad(file, f"this one has the shape {shape}")
    limits.MATRIX_CELLS.check(math.prod(shape), file)


def as_matrix(values: Any, file: str) -> RunMatrix:
    try:
        scores = np.asarray(values)
    except ValueError:
        raise _bad(file, "the rows of this one differ in length") from None
    if scores.shape == (0,):
        scores = scores.reshape(0, 0)
    _check(scores.shape, scores.dtype, file)
    return RunMatrix(file, scores)


def _read_array(stream: IO[bytes], file: str) -> RunMatrix:
    """Checks the header before allocating memory for the size that it claims."""
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(stream)
    except InputError:
        raise
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError):
        raise refusal("damaged", file=file, kind=".npy") from None
    _check(shape, dtype, file)
    data, size = bytearray(), math.prod(shape) * dtype.itemsize
    while len(data) <= size and (block := stream.read(BLOCK_BYTES)):
        data += block
    if len(data) != size:
        raise refusal("damaged", file=file, kind=".npy")
    return RunMatrix(file, np.frombuffer(data, dtype).reshape(shape, order="F" if fortran_order else "C"))


def read_npy(source: Source) -> RunMatrix:
    with source.open() as stream:
        return _read_array(stream, source.name)
