"""The outcome of `pocketron fit`, in words or as JSON."""

import decimal
import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pocketron.cli.terminal import count, printable
from pocketron.errors import quote
from pocketron.textbook.certificate import Certificate
from pocketron.textbook.dataset import Floats
from pocketron.textbook.fit_result import FitResult, Trace

MOST_WEIGHTS = 20
MOST_ROWS = 8


@dataclass(frozen=True)
class Report:
    result: FitResult
    certificate: Certificate
    bound_from_start: float | None
    fit_bias: bool
    order: str
    seed: int | None
    lines: Sequence[int]  # where in the file each row is
    unit: str

    def headline(self) -> str:
        result = self.result
        updates = count(result.updates, "update")
        if result.converged:
            return f"Converged after {updates}{_allowed(self.bound_from_start)}"
        state = "Not separable" if self.certificate.separable is False else "Not converged"
        return (
            f"{state}: after {updates} the pocket has {count(result.pocket_errors, 'error')}, "
            f"the last weights {result.errors:,}"
        )

    def as_text(self, with_trace: bool) -> Iterator[str]:
        result = self.result
        negative, positive = map(quote, result.classes)
        yield from _wrap(
            f"{count(len(self.lines), 'row')} of {count(len(result.features), 'feature')}. "
            f"A score above 0 predicts the label {positive}, any other {negative}."
        )
        yield ""
        if with_trace and result.trace:
            yield from self._trace(result.trace)
            yield ""
        yield from self._certificate()
        yield ""
        yield from _wrap(self._ending())
        if result.stopped in ("max_epochs", "max_updates"):
            yield self._advice()
        yield ""
        yield from self._weights()
        yield ""
        yield from self._closest()

    def as_json(self, with_trace: bool) -> dict[str, Any]:
        result, certificate = self.result, self.certificate
        report = {
            "rows": len(self.lines),
            "classes": result.classes,
            "order": self.order,
            "seed": self.seed,
            "converged": result.converged,
            "stopped": result.stopped,
            "updates": result.updates,
            "epochs": result.epochs,
            "weights": self._by_name(result.weights),
            "bias": result.bias,
            "errors": result.errors,
            "pocket_weights": self._by_name(result.pocket_weights),
            "pocket_bias": result.pocket_bias,
            "pocket_errors": result.pocket_errors,
            "pocket_update": result.pocket_update,
            "closest": result.closest._asdict() | {"distance": _finite(result.closest.distance)},
            "certificate": {
                "separable": certificate.separable,
                "verdict": certificate.verdict,
                "radius": certificate.radius,
                "margin": certificate.margin,
                "margin_ceiling": certificate.margin_ceiling,
                "bound": _finite(certificate.bound),
                "bound_from_start": _finite(self.bound_from_start),
                "weights": self._by_name(certificate.weights),
                "bias": certificate.bias,
                "support": certificate.support,
            },
        }
        if with_trace:
            report["trace"] = [
                update._asdict() | {"weights": self._by_name(update.weights)}
                for update in result.trace or ()
            ]
        return report

    def _by_name(self, weights: Floats | None) -> dict[str, float] | None:
        if weights is None:
            return None
        return dict(zip(self.result.features, weights.tolist(), strict=True))

    def _names(self) -> list[str]:
        return [f"w{name}" if name.isdigit() else printable(name) for name in self.result.features]

    def _trace(self, trace: Trace) -> Iterator[str]:
        titles = ["update", "row", "y * score", *self._names(), "bias", "errors", "pocket"]
        widths = [6, 6, *[10] * (len(titles) - 4), 6, 6]
        widths = [max(width, len(title)) for width, title in zip(widths, titles, strict=True)]

        def line(cells: Iterable[object]) -> str:
            return "  ".join(f"{cell:>{width}}" for cell, width in zip(cells, widths, strict=True))

        yield line(titles)
        start = map(_number, [*trace.initial_weights, trace.initial_bias])
        yield line(["start", "", "", *start, trace.initial_errors, trace.initial_errors])
        for number, update in enumerate(trace, 1):
            values = map(_number, [update.signed_score, *update.weights, update.bias])
            yield line([number, update.row, *values, update.errors, update.pocket_errors])

    def _certificate(self) -> Iterator[str]:
        certificate = self.certificate
        shapes = {1: "threshold", 2: "line", 3: "plane"}
        shape = shapes.get(len(self.result.features), "hyperplane")
        shape += "" if self.fit_bias else " through the origin"
        if certificate.separable is False:
            yield from _wrap(
                f"Not separable: no {shape} splits the two labels, so the perceptron would never "
                f"stop. The conflict is already there in {self._rows(certificate.support)}."
            )
            return
        margin, ceiling, bound = certificate.margin, certificate.margin_ceiling, certificate.bound
        if margin is None or ceiling is None or bound is None:
            yield from _wrap(
                f"Undecided whether a {shape} splits the two labels: neither a separator nor a "
                "conflict held up when checked against the rows. If there is a gap, it is likely "
                "too thin for floating point."
            )
            return

        yield f"Separable: a {shape} splits the two labels, so the perceptron must stop."
        appended = ", its bias input 1 included" if self.fit_bias else ""
        meaning = "the most by which a separator can clear every row"
        if ceiling > 1.001 * margin:
            meaning = f"or more, up to {ceiling:.3g}; too thin to pin down"
        facts = [
            ("radius R", certificate.radius, f"the longest row{appended}"),
            ("best margin rho", margin, meaning),
            (
                "bound (R / rho)^2",
                _rounded_down(bound),
                "the most updates from a zero start, in any order",
            ),
        ]
        if self.bound_from_start is not None and self.bound_from_start != bound:
            facts.append(
                ("from your start", _rounded_down(self.bound_from_start), "the same, for this run")
            )
        width = max(len(_number(value)) for _, value, _ in facts)
        for name, value, meaning in facts:
            yield f"  {name:<19}{_number(value):<{width}}  {meaning}"

    def _ending(self) -> str:
        result = self.result
        effort = count(result.updates, "update")
        if self.order == "random-mistake":
            effort += f", each on a random mistake (--seed {self.seed})"
        else:
            effort += f" in {result.epochs:,} pass{'' if result.epochs == 1 else 'es'}"
            effort += f", shuffled with --seed {self.seed}" if self.order == "shuffle" else ""
        effort += _allowed(self.bound_from_start)
        if result.converged:
            return f"Converged after {effort}."
        how = "interrupted" if result.stopped == "interrupted" else "stopped"
        return f"Not converged: {how} after {effort}."

    def _advice(self) -> str:
        flag = "--" + self.result.stopped.replace("_", "-")
        if self.certificate.separable is False:
            other = "" if self.order == "random-mistake" else " or --order random-mistake"
            return f"A higher {flag}{other} may find a better pocket."
        sizes = np.abs(self.result.data.rows).max(axis=0)
        if sizes.max() > 30 * np.min(sizes, where=sizes > 0, initial=1.0):
            return f"Raise {flag}, or scale the features to about 1, which often helps more."
        return f"Raise {flag} to go on."

    def _weights(self) -> Iterator[str]:
        result, names = self.result, self._names()
        shown = np.sort(np.argsort(-np.abs(result.pocket_weights), kind="stable")[:MOST_WEIGHTS])
        size = len(self.lines)
        table = [
            ("", "pocket", "last"),
            ("errors", *(f"{n:,} ({n / size:.1%})" for n in (result.pocket_errors, result.errors))),
            ("from update", f"{result.pocket_update:,}", f"{result.updates:,}"),
            *(
                (names[at], _number(result.pocket_weights[at]), _number(result.weights[at]))
                for at in shown
            ),
            ("bias", _number(result.pocket_bias), _number(result.bias)),
        ]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for name, pocket, last in table:
            yield f"  {name:<{widths[0]}}   {pocket:>{widths[1]}}   {last:>{widths[2]}}"
        if len(shown) < len(names):
            yield f"  These are the pocket's {len(shown)} largest weights; --json gives them all."

    def _closest(self) -> Iterator[str]:
        closest = self.result.closest
        if math.isinf(closest.distance):
            yield "The pocket's weights are all 0: it has no boundary, and gives one label to all."
            return
        yield f"Closest to the pocket's boundary is {self._rows([closest.row])}:"
        yield f"  |score| = {closest.score:.6g}, distance = |score| / |w| = {closest.distance:.6g}"

    def _rows(self, rows: Sequence[int]) -> str:
        if len(rows) > MOST_ROWS:
            return f"{len(rows):,} of the rows, which --json lists"
        plural = "s" * (len(rows) > 1)
        text = f"row{plural} {', '.join(map(str, rows))}"
        if self.unit != "line":
            return f"{text} (counting from 0)"
        return f"{text} (line{plural} {', '.join(str(self.lines[row]) for row in rows)})"


def _wrap(text: str) -> list[str]:
    return textwrap.wrap(text, 80, break_on_hyphens=False)


def _number(value: float) -> str:
    return f"{value + 0.0:.6g}"  # adding 0.0 turns -0 into 0


def _rounded_down(bound: float) -> float:
    """So that it never shows as one more than the updates that it allows."""
    return float(decimal.Context(6, decimal.ROUND_FLOOR).create_decimal(bound * (1 + 1e-12)))


def _allowed(bound: float | None) -> str:
    """The most whole updates within a bound that rounding may have left just under an integer."""
    if bound is None:
        return ""
    most = f"{math.floor(bound * (1 + 1e-12)):,}" if bound < 1e12 else f"{bound:.3g}"
    return f"; the bound allows {most}"


def _finite(value: float | None) -> float | None:
    """JSON has no infinity."""
    return value if value is not None and math.isfinite(value) else None
