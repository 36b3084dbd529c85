"""The units that a figure may have, by their English and Chinese names."""

import re
from fractions import Fraction
from typing import NamedTuple


class Unit(NamedTuple):
    dimension: str  # figures of different dimensions never match
    size: Fraction  # in the dimension's first unit
    binary: Fraction | None = None  # its other size, where a kilo may be 1,024


BARE = Unit("", Fraction(1))
PERCENT = Unit("percent", Fraction(1, 100))

# By dimension: each unit's size, then its names. A name in lower case of three letters or more also matches
# in any case and in the plural.
_TABLE = {
    "percent": "0.01 % percent per_cent pct; 0.001 ‰; 0.1 成",
    "points": "0.01 percentage_point point pp 个百分点 百分点; 0.0001 basis_point bp 个基点 基点",
    "times": "1 × x fold time 倍",
    "time": "1e-9 ns nanosecond 纳秒; 1e-6 µs microsecond 微秒; 0.001 ms msec millisecond 毫秒;"
    "1 s sec second 秒钟 秒; 60 min minute 分钟; 3600 h hr hrs hour 个小时 小时 个钟头;"
    "86400 d day business_day working_day calendar_day 天 日 个工作日 个自然日; 604800 week 周 个星期 星期;"
    "2629800 month 个月; 7889400 个季度; 31557600 yr yrs year 年 岁 周年; 315576000 decade",
    "length": "1e-9 nm 纳米; 1e-6 µm micron 微米; 0.001 mm millimetre millimeter 毫米;"
    "0.01 cm centimetre centimeter 厘米; 1 m metre meter 米; 1000 km kilometre kilometer 公里 千米;"
    "0.0254 inch inches 英寸; 0.3048 ft foot feet 英尺; 0.9144 yd yard; 1609.344 mi mile 英里",
    "area": "1 m² m2 square_metre square_meter 平方米; 1e6 km² km2 square_kilometre square_kilometer sq_km "
    "平方公里 平方千米; 1e4 ha hectare 公顷; 4046.856 acre 英亩; 2000/3 亩; 0.092903 square_feet square_foot "
    "sq_ft 平方英尺; 2589988 square_mile sq_mi 平方英里",
    "volume": "0.001 ml mL millilitre milliliter 毫升; 1 L l litre liter 升 公升; 1000 m³ m3 cubic_metre "
    "cubic_meter 立方米; 3.78541 gallon 加仑",
    "mass": "1e-6 µg mcg microgram 微克; 0.001 mg milligram 毫克; 1 g gram 克; 1000 kg kilogram 公斤 千克;"
    "500 斤; 1e6 t tonne ton 吨; 453.592 lb lbs pound 磅; 28.3495 oz ounce 盎司",
    "speed": "1 km/h kph; 1.609344 mph",
    "power": "0.001 mW 毫瓦; 1 W watt 瓦; 1000 kW kilowatt 千瓦; 1e6 MW megawatt 兆瓦; 1e9 GW gigawatt 吉瓦",
    "energy": "1 Wh 瓦时; 1000 kWh 千瓦时 度电; 1e6 MWh 兆瓦时; 1e9 GWh 吉瓦时; 1e12 TWh",
    "frequency": "1 Hz 赫兹; 1000 kHz 千赫; 1e6 MHz 兆赫; 1e9 GHz 吉赫",
    "voltage": "0.001 mV 毫伏; 1 V volt 伏; 1000 kV 千伏",
    "current": "0.001 mA 毫安; 1 amp ampere 安培",
    "charge": "0.001 mAh 毫安时; 1 Ah 安时",
    "pressure": "1 Pa 帕; 100 hPa; 1000 kPa 千帕; 1e6 MPa 兆帕; 1e5 bar; 6894.76 psi",
    "celsius": "1 °C ℃ ° degree degrees_celsius 摄氏度 度",
    "fahrenheit": "1 °F ℉ ° degree degrees_fahrenheit 华氏度",
    "dollars": "1 $ US$ USD dollar US_dollar 美元 美金; 0.01 cent 美分",
    "hk dollars": "1 HK$ HKD 港元 港币",
    "euros": "1 € EUR euro 欧元",
    "pounds": "1 £ GBP pound 英镑",
    "yuan": "1 ¥ RMB CNY yuan 元 元人民币 人民币 块钱",
    "yen": "1 ¥ JPY yen 日元",
    "data": "1 B byte 字节 个字节; 1/8 bit 比特 位",
    "data rate": "1 bps bit/s; 1000 kbps Kbps; 1e6 Mbps; 1e9 Gbps",
    # Letters that may also stand for a scale, and 位, which may also count people.
    "": "1000 k K; 1e4 w; 1e6 m M; 1e9 B b; 1 位 point time",
}
_DATA_PREFIXES = {"K": "kilo", "M": "mega", "G": "giga", "T": "tera", "P": "peta"}
# Words that only begin like a unit, and the sign of a product.
_NOT_A_UNIT = (
    "升[级高至到]|元[素数组件]|周[期围边]|年[代级]|天然|克隆|度量|日[志期常本]|成[本员功为果立]|位[于置]"
    r"|[×x] ?[\d($€£¥]"
)


def _units() -> dict[str, tuple[Unit, ...]]:
    named: list[tuple[str, Unit]] = []
    for dimension, rows in _TABLE.items():
        for size, *names in map(str.split, rows.split(";")):
            named += [(name.replace("_", " "), Unit(dimension, Fraction(size))) for name in names]
    for power, (letter, prefix) in enumerate(_DATA_PREFIXES.items(), 1):
        decimal, binary = Fraction(1000**power), Fraction(1024**power)
        names = [f"{letter}B", f"{letter.lower()}B", f"{letter.lower()}b", letter, f"{prefix}byte"]
        named += [(name, Unit("data", decimal, binary)) for name in names]
        named += [(f"{letter}iB", Unit("data", binary))]
        named += [(name, Unit("data", decimal / 8)) for name in (f"{letter}b", f"{letter}bit")]
    named += [(name, Unit("data", Fraction(10**6), Fraction(2**20))) for name in ("兆字节", "兆")]
    for power, name in enumerate(("吉字节", "太字节", "拍字节"), 3):
        named += [(name, Unit("data", Fraction(1000**power), Fraction(1024**power)))]
    units: dict[str, tuple[Unit, ...]] = {}
    for name, unit in named:
        units[name] = (*units.get(name, ()), unit)
    return units


def _is_word(name: str) -> bool:
    return len(name) >= 3 and name.isascii() and (name.islower() or " " in name)


def _pattern(name: str) -> str:
    if _is_word(name):
        return "(?i:" + name.replace(" ", r"[\s-]") + "s?)(?![A-Za-z])"
    if name[-1].isascii() and name[-1].isalnum():
        return re.escape(name) + "(?![A-Za-z0-9])"
    return re.escape(name)


_UNITS = _units()
_WORDS = {name.lower(): units for name, units in _UNITS.items() if _is_word(name)}
UNIT = f"(?!{_NOT_A_UNIT})(?:{'|'.join(map(_pattern, sorted(_UNITS, key=len, reverse=True)))})"
CURRENCY = r"US\$|HK\$|[$€£¥]|USD|EUR|GBP|RMB|CNY|JPY|HKD|人民币"


def units_named(name: str) -> tuple[Unit, ...]:
    """Each unit that a match of UNIT may mean."""
    word = re.sub(r"[\s-]", " ", name.casefold())
    return _UNITS.get(name) or _WORDS.get(word) or _WORDS.get(word.removesuffix("s"), ())
