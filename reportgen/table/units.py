"""What counts as a unit, beside a number or in a header."""

import re
from functools import lru_cache

from reportgen.table.text import fold

_CODES = "USD EUR GBP JPY CNY RMB CHF CAD AUD NZD HKD SGD INR KRW BRL MXN SEK NOK DKK PLN CZK ZAR RUB"
CURRENCY = rf"[A-Z]{{0,2}}[$€£¥￥₹₩₽₺₪฿₫₱₦]|{_CODES.replace(' ', '|')}|Rs\.?|kr\.?|zł|Kč"

_SCALES = "% ‰ k m mn mio b bn 000 '000 000s thousand million billion lakh crore 千 万 百万 千万 亿 万亿"
_MEASURES = """
    mg g kg t tonne ton lb oz mm cm km in inch inches ft feet yd mi mile meter metre m2 km2 ft2 sqft sqm sq
    acre ha ml l litre liter gal m3 cc ms s sec second min minute h hr hour day week month yr year
    °c °f ° w kw mw wh kwh mwh gwh j kj mj kcal hp v pa hpa kpa mpa bar psi hz mph kph mpg rpm ppm ppb μg μm
    gram kilo kilogram kilometer kilometre kmpl bhp
    kb mb gb tb pcs unit percent pct dollar euro pound cent yuan
    元 万元 亿元 千元 美元 米 厘米 公里 平 平米 平方米 克 千克 公斤 斤 吨 升 岁 年 月 天 小时 分钟 秒
    人 万人 个 件
"""
_SCALE_WORDS = frozenset(_SCALES.split())
_UNIT_WORDS = _SCALE_WORDS | {*_MEASURES.split(), *_CODES.lower().split()}
_BRACKETED = re.compile(r"\S\s*[(\[（【]([^()\[\]（）【】]+)[)\]）】]$")


def unit_key(unit: str) -> str:
    """The same for "Year" and "years"."""
    word = fold(unit)
    return word if word in _UNIT_WORDS else word.removesuffix("s")


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(CURRENCY, unit))


def is_scale(unit: str) -> bool:
    """Whether a number means something else without this unit, as 12%, $40K and 380万 do."""
    return fold(unit).rpartition(" ")[2] in _SCALE_WORDS or unit[:1] in ("千", "万", "亿")


@lru_cache(1024)
def is_unit(text: str) -> bool:
    """Whether `text` is made of known units, such as kg, $/h or USD million."""
    words = re.split(r"[\s/]+", re.sub(CURRENCY, " usd ", text).strip(" /"))
    return all(unit_key(word) in _UNIT_WORDS or word == "per" for word in words)


def header_unit(name: str) -> str | None:
    found = _BRACKETED.search(name)
    if not found:
        return None
    unit = found[1].strip()
    # "Item(s)" is a plural, and "Plan (B)" a name.
    is_letter = bool(re.search(r"\w\(s\)$", name)) or unit in ("B", "G", "H", "S", "T")
    return unit.removeprefix("in ") if is_unit(unit) and not is_letter else None
