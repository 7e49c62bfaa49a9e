"""The process that fits a blend's trees: kept samples in, columns out. It imports little."""

import io
import os
import sys

import msgspec
import numpy as np

from pocketron.learning.members.boosting import Kept, fit


def packed(kept: Kept) -> bytes:
    stream = io.BytesIO()
    for array in kept:
        np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


def _main(fitted_at: str) -> None:
    if hasattr(os, "nice"):
        os.nice(10)  # requests come first
    # LightGBM imports these if it can, which takes longer than most fits.
    sys.modules.update(dict.fromkeys(("sklearn", "pandas", "matplotlib")))  # type: ignore[arg-type]
    stream = io.BytesIO(sys.stdin.buffer.read())
    found = fit(Kept(*(np.load(stream, allow_pickle=False) for _ in Kept._fields)))
    numbers = {"count": len(found.labels), "fitted_at": int(fitted_at), "is_due": False}
    arrays = found._asdict() | {name: np.array(number) for name, number in numbers.items()}
    columns = {
        name: np.asarray(array, array.dtype.newbyteorder("<")).tobytes()
        for name, array in arrays.items()
    }
    sys.stdout.buffer.write(msgspec.msgpack.encode(columns))


if __name__ == "__main__":
    _main(*sys.argv[1:])
