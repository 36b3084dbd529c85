"""Finding the calculations in a sentence, such as "2.4 TB × 3 = 7.2 TB", and working them out again."""

import ast
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from flowboard.research.checking.figures import Amount, Figure
from flowboard.research.checking.numerals import folded
from flowboard.research.checking.units import BARE, PERCENT, Unit

_SIGNS = {"×": "*", "x": "*", "✕": "*", "·": "*", "乘以": "*", "÷": "/", "除以": "/", "加": "+", "减": "-"}
# What may follow a figure without being a part of the sum: what it counts, and its period.
_NOUN = r"(?:[^\W\d]{1,12}(?: [a-z]{2,12})??)??(?:/[^\W\d]{1,8}){0,2}"
_OPERATOR = re.compile(rf"\s*{_NOUN}(?P<close>[\s)]*)(?P<sign>\\?[-+*/]|{'|'.join(_SIGNS)})(?P<open>[\s(]*)")
_EQUALS = re.compile(rf"\s*{_NOUN}(?P<close>[\s)]*)(?:=|≈|约?等于)[\s*]*(?:about|约)?\s*")
_OPERATIONS: dict[type[ast.operator], Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_MAX_OPERANDS = 30
# By the seconds in a rate's period: how many of them make a longer one.
_PERIODS_IN = {1: (60, 3600), 60: (60,), 3600: (24,), 86400: (7, 30, 365), 604800: (52,), 2629800: (12,)}
_SHARES = ("", "percent", "points")
_DIGITS = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")


class Calculation(NamedTuple):
    operands: list[Figure]
    result: Figure
    formula: str  # in Python's syntax, with each operand's index in its place

    def is_constant(self, operand: Figure) -> bool:
        """The 1 of a growth rate, the 100 of a percentage and the 12 of a monthly rate need no source."""
        value, unit = operand.amounts[0]
        units = [each.amounts[0].unit.dimension for each in (*self.operands, self.result)]
        if "percent" in units and unit in (BARE, PERCENT) and (value == 100 or (value == 1 and unit == BARE)):
            return True
        periods = [each.per for each in self.operands if each.per]
        return unit.dimension in ("", "time") and any(value in _PERIODS_IN.get(int(p), ()) for p in periods)


def calculations_in(text: str, figures: Sequence[Figure]) -> Iterator[Calculation]:
    operands: list[Figure] = []
    formula = ""
    for figure in (each for each in figures if each.amounts):
        gap = folded(text[operands[-1].end : figure.start]) if operands else ""
        sign, equals = _OPERATOR.fullmatch(gap), _EQUALS.fullmatch(gap)
        if sign and len(operands) < _MAX_OPERANDS:
            symbol = _SIGNS.get(sign["sign"], sign["sign"][-1])
            formula += f"{sign['close']}{symbol}{sign['open']}{len(operands)}"
            operands.append(figure)
            continue
        if equals and len(operands) > 1:
            formula = "".join((formula + equals["close"]).split())
            yield Calculation(operands, figure, "(" * (formula.count(")") - formula.count("(")) + formula)
        operands, formula = [figure], "0"


def is_right(calculation: Calculation, amounts: Sequence[Amount]) -> bool:
    """`amounts` are the operands' readings. The result may be rounded to the digits that it shows."""
    result = calculation.result
    try:
        tree = ast.parse(calculation.formula, mode="eval").body
        amounts = _with_periods_counted(tree, calculation, amounts)
        return any(
            abs(value - written.value) <= min(result.step / 2, abs(value) / 20)
            for written in result.amounts
            for value in _values(tree, amounts, written.unit)
        )
    except (SyntaxError, ZeroDivisionError, ValueError):
        return False


def right_result(calculation: Calculation, amounts: Sequence[Amount], text: str) -> str | None:
    """What it comes to, in the unit and scale of the written result. None if it cannot have that unit."""
    result = calculation.result
    written = result.amounts[0]
    try:
        tree = ast.parse(calculation.formula, mode="eval").body
        amounts = _with_periods_counted(tree, calculation, amounts)
        value = _as_written(tree, amounts, written.unit)
        if value is None:
            value = next(_values(tree, amounts, written.unit), None)
    except (SyntaxError, ZeroDivisionError, ValueError):
        return None
    if value is None:
        return None
    words = folded(text[result.start : result.end])
    numbers = _DIGITS.findall(words)
    if len(numbers) == 1 and written.value > 0:
        scale = Fraction(numbers[0].replace(",", "")) / written.value
        if 0 < scale <= 1 and str(1 / scale).rstrip("0") == "1":  # none, or one such as 万 or "million"
            return words.replace(numbers[0], _decimal(value * scale))
    return _decimal(value) if written.unit == BARE else f"{_decimal(value)}, in the unit of your result"


def _with_periods_counted(
    tree: ast.expr, calculation: Calculation, amounts: Sequence[Amount]
) -> list[Amount]:
    """A length of time that multiplies something counts its periods, as in "$500 + $40 a month × 3 years"."""
    counted = list(amounts)
    if calculation.result.amounts[0].unit.dimension == "time":
        return counted
    for node in ast.walk(tree):
        if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)):
            continue
        for factor, other in ((node.left, node.right), (node.right, node.left)):
            if not isinstance(factor, ast.Constant):
                continue
            value, unit = amounts[_index(factor)]
            others = [_index(each) for each in ast.walk(other) if isinstance(each, ast.Constant)]
            if unit.dimension != "time" or any(amounts[each].unit.dimension == "time" for each in others):
                continue
            # In "$40 a month × 12 × 3 years", the writer has changed the period already.
            periods = {calculation.operands[each].per for each in others}
            is_whole = not any(_is_product_of(each, node) for each in ast.walk(tree))
            period = periods.pop() if len(periods) == 1 and is_whole else None
            if period and period != unit.size:
                value *= unit.size // period or unit.size / period  # a year has 365 days, and 52 weeks
            counted[_index(factor)] = Amount(value)
    return counted


def _is_product_of(whole: ast.AST, part: ast.expr) -> bool:
    is_product = isinstance(whole, ast.BinOp) and isinstance(whole.op, ast.Mult | ast.Div)
    return is_product and part in ast.iter_child_nodes(whole)


def _decimal(value: Fraction) -> str:
    """To four places or, below 1, to four digits."""
    exact = Decimal(value.numerator) / value.denominator
    return f"{exact:.{max(4, 3 - exact.adjusted())}f}".rstrip("0").rstrip(".")


def _values(tree: ast.expr, amounts: Sequence[Amount], unit: Unit) -> Iterator[Fraction]:
    """What the formula may come to, in `unit`."""
    if _dimensions(tree, amounts) == _dimension(unit):
        yield _evaluate(tree, [each.value * each.unit.size for each in amounts]) / unit.size
        binary = [each.value * (each.unit.binary or each.unit.size) for each in amounts]
        yield _evaluate(tree, binary) / (unit.binary or unit.size)
    plain = _as_written(tree, amounts, unit)
    if plain is not None:
        yield plain


def _as_written(tree: ast.expr, amounts: Sequence[Amount], unit: Unit) -> Fraction | None:
    """From the numbers as they are written, for a rate ("40 litres × 60 minutes") or a "× 100"."""
    alike = {each.unit for each in amounts if each.unit.dimension == unit.dimension}
    has_shares = any(each.unit.dimension in _SHARES[1:] for each in amounts)
    if unit.dimension == "percent":
        fits = not _dimensions(tree, amounts) and Amount(Fraction(100)) in amounts
    else:
        fits = alike == {unit} and not has_shares and len({each.unit.dimension for each in amounts}) > 1
    return _evaluate(tree, [each.value for each in amounts]) if fits else None


def _evaluate(node: ast.expr, values: Sequence[Fraction]) -> Fraction:
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATIONS:
        return _OPERATIONS[type(node.op)](_evaluate(node.left, values), _evaluate(node.right, values))
    return values[_index(node)]


def _dimensions(node: ast.expr, amounts: Sequence[Amount]) -> dict[str, int]:
    if not isinstance(node, ast.BinOp):
        return _dimension(amounts[_index(node)].unit)
    left, right = _dimensions(node.left, amounts), _dimensions(node.right, amounts)
    if isinstance(node.op, ast.Add | ast.Sub):
        if left and right and left != right:
            raise ValueError("unlike units cannot be added")
        return left or right
    powers = Counter(left)
    if isinstance(node.op, ast.Mult):
        powers.update(right)
    else:
        powers.subtract(right)
    return {name: power for name, power in powers.items() if power}


def _dimension(unit: Unit) -> dict[str, int]:
    if unit == BARE or unit.dimension in (*_SHARES, "times"):
        return {}
    return {"area": {"length": 2}}.get(unit.dimension, {unit.dimension: 1})


def _index(node: ast.expr) -> int:
    if not isinstance(node, ast.Constant) or not isinstance(node.value, int):
        raise ValueError("not arithmetic")
    return node.value
