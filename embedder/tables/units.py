"""The units and currencies that stand beside numbers in catalogs."""

from typing import NamedTuple

import regex

_CURRENCY_NAMES = {
    "USD": "$ us$",
    "EUR": "€ euro euros",
    "GBP": "£",
    "INR": "₹ rs",
    "UAH": "₴ грн",
    "RUB": "₽ руб",
    "KRW": "₩ 원",
    "JPY or CNY": "¥ 円 元 jpy cny rmb",
    "PLN": "zł",
    "CZK": "kč",
    "CHF": "fr",
    "IDR": "rp",
    "MYR": "rm",
    "ZAR": "r",
    "TRY": "tl ₺",
    "kroner": "kr sek nok dkk",
}
_CODES = (
    "AED ARS AUD BDT BGN BRL CAD CLP COP EGP HKD HUF ILS KES KZT MAD MXN NGN NZD PEN PHP PKR QAR RON SAR SGD "
    "THB TWD VND"
)
_WITH_THOUSANDTHS = ["BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"]
_CURRENCIES = {code.casefold(): code for code in [*_CODES.split(), *_WITH_THOUSANDTHS]} | {
    name: code for code, names in _CURRENCY_NAMES.items() for name in [code.casefold(), *names.split()]
}
CURRENCY = r"[A-Z]{0,3} ?\p{Sc}|(?i:" + "|".join(map(regex.escape, _CURRENCIES)) + r")\.?"

_MEASURES: dict[str, dict[str, float]] = {
    "mass": {
        "mg": 0.001,
        "g gr gm gram г 克": 1,
        "kg kilo kilogram кг 公斤 千克": 1000,
        "oz ounce": 28.349523125,
        "lb pound": 453.59237,
    },
    "volume": {"ml мл 毫升": 1, "cl": 10, "dl": 100, "l lt ltr litre liter л 升 公升": 1000},
    "length": {"mm мм": 1, "cm см": 10, "m metre meter м": 1000, 'in inch inche "': 25.4, "ft foot feet": 304.8},
}


class Unit(NamedTuple):
    kind: str
    """Units convert only within their kind. Each currency is a kind of its own."""
    size: float = 1
    is_money: bool = False

    @property
    def has_no_thousandths(self) -> bool:
        return self.is_money and self.kind not in _WITH_THOUSANDTHS


_UNITS = {name: Unit(code, is_money=True) for name, code in _CURRENCIES.items()} | {
    name: Unit(kind, size)
    for kind, sizes in _MEASURES.items()
    for names, size in sizes.items()
    for name in names.split()
}


def unit_named(before: str | None, after: str | None) -> Unit | None:
    """The unit of a number with these words before and after it. An unknown one converts to nothing else."""
    names = [name for raw in (before, after) if (name := (raw or "").strip(" .").casefold())]
    units = {
        _UNITS.get(name) or _UNITS.get(name.removesuffix("s")) or Unit(name.removesuffix("s"), 1, _has_symbol(name))
        for name in names
    }
    if len(units) > 1:
        return Unit(" ".join(names))
    return units.pop() if units else None


def is_measure(name: str) -> bool:
    return (unit := unit_named(None, name)) is not None and unit.kind in _MEASURES


def _has_symbol(name: str) -> bool:
    return regex.fullmatch(r"[a-z]{0,3} ?\p{Sc}", name) is not None
