"""SQL that reads a value as a declared type, and gives null where anything would be lost.

DuckDB's own casts round `1.5` to an integer, drop offsets and take `01-02-23` for the year 1, so text reaches them
only in a shape that they read exactly.
"""

import re

from engine.sql import literal

NULL_MARKS = ("", "\\N", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "NaN", "nan", "NaT")
DECIMAL_MARKS = ("point", "comma")
DATE_ORDERS = ("day first", "month first")
FLOATS = ("FLOAT", "DOUBLE")
ZONED = "TIMESTAMP WITH TIME ZONE"

_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,6})0*)?)? ?([ap]m)?"
_CLOCK_PARTS = ["hours", "minutes", "seconds", "fraction", "half"]
_DAY = (
    r"\d{4}[-./]\d\d?[-./]\d\d?|[12]\d{7}|\d\d?[-./]\d\d?[-./]\d{4}"
    r"|\d\d?[-./ ]+[a-z]{3,9}[-./, ]+\d{4}|[a-z]{3,9}\.? \d\d?,? \d{4}|\d{4}[-/ ][a-z]{3,9}[-/ ]\d\d?"
)
_ZONE = r" ?(?:z|utc|gmt)? ?(?:([+-])([01]\d):?([0-5]\d)?)?"
_MOMENT = rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({_DAY})(?:(?:t|,? +){_CLOCK}{_ZONE})?$"
_DAY_FORMATS = ["%Y-%m-%d", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y", "%Y-%b-%d", "%Y-%B-%d"]


def is_integer(type_: str) -> bool:
    return re.fullmatch(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER", type_) is not None


def is_decimal(type_: str) -> bool:
    return re.fullmatch(r"DECIMAL\(\d+, ?\d+\)", type_) is not None


def is_number(type_: str) -> bool:
    return type_ in FLOATS or is_integer(type_) or is_decimal(type_)


def is_moment(type_: str) -> bool:
    return type_ in ("DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS", ZONED)


def is_missing(value: str, given: str, wanted: str) -> str:
    """SQL: the value, of type `given`, stands for null."""
    if given in FLOATS:
        return f"({value} is null or isnan({value}))"
    if given == "VARCHAR" and wanted != "VARCHAR":
        return f"({value} is null or {value} in {literal(NULL_MARKS)})"
    return f"({value} is null)"


def tidy_text(text: str) -> str:
    """SQL: a CSV value without what saving it may have added: outer spaces, Windows line ends and split accents."""
    lines = rf"regexp_replace(regexp_replace({text}, '^[\s\pZ]+|[\s\pZ]+$', '', 'g'), '\r\n?', chr(10), 'g')"
    tidied = f"if(contains({text}, chr(0)), {lines}, nfc_normalize({lines}))"  # which would stop at a NUL
    untidy = r"^[\s\pZ]|[\s\pZ]$|[\r\x{300}-\x{36f}\x{1100}-\x{11ff}\x{3099}\x{309a}]"
    return f"nullif(if(regexp_matches({text}, '{untidy}'), {tidied}, {text}), '')"


def read(value: str, given: str, wanted: str, convention: str | None = None) -> str:
    """SQL: the value as `wanted`. With no decimal mark or date order as `convention`, what needs one gives null."""
    if given == "VARCHAR":
        return _from_text(value, wanted, convention)
    if given == "BLOB" and wanted != "BLOB":
        return _from_text(f"try(decode({value}))", wanted, convention)
    if given in FLOATS:
        return _from_float(value, given, wanted)
    if is_decimal(given) and wanted in FLOATS:
        return _from_text(f"{value}::varchar", wanted, "point")
    if is_moment(given) and is_moment(wanted):
        return f"case when isfinite({value}) then {_round_trip(value, given, wanted)} end"
    if is_integer(given) and wanted == "DATE":
        return _from_text(f"{value}::varchar", wanted, None)  # 20240131
    return f"{value}::varchar" if wanted == "VARCHAR" else _round_trip(value, given, wanted)


def _let(name: str, value: str, body: str) -> str:
    """Work a value out once. DuckDB shares no repeated expression inside a `case`."""
    return f"list_transform([{value}], lambda {name}: {body})[1]"


def _round_trip(value: str, given: str, wanted: str) -> str:
    if given == wanted:
        return value
    cast = f"try_cast({value} as {wanted})"
    back = f"try_cast({cast} as {given})"
    if given == "TIMESTAMP_NS" or wanted == "TIMESTAMP_NS":  # few casts lead to and from nanoseconds directly
        if "TIMESTAMP" not in (given, wanted):
            return _round_trip(f"({_round_trip(value, given, 'TIMESTAMP')})", "TIMESTAMP", wanted)
        return f"try(case when {back} = {value} then {cast} end)"
    return f"case when {back} = {value} then {cast} end"


def _from_float(value: str, given: str, wanted: str) -> str:
    # From here on a float skips whole numbers, so an id may already have become its neighbour.
    whole = f"abs({value}) < {2 ** (53 if given == 'DOUBLE' else 24)} and {value} = trunc({value})"
    if wanted == "VARCHAR":
        return f"case when {whole} then {value}::bigint::varchar when not isnan({value}) then {value}::varchar end"
    if is_integer(wanted):
        return f"case when {whole} then try_cast({value} as {wanted}) end"
    if is_decimal(wanted):
        return _from_text(f"{value}::varchar", wanted, "point")
    if (given, wanted) == ("DOUBLE", "FLOAT"):
        narrow = f"try_cast({value} as float)"
        same = f"{narrow} = {value} or {narrow}::varchar::double = {value}"
        return f"case when isfinite({value}) and ({same}) then {narrow} end"
    return f"case when isfinite({value}) then {_round_trip(value, given, wanted)} end"


def _from_text(text: str, wanted: str, convention: str | None) -> str:
    if wanted == "VARCHAR":
        return text
    if wanted == "FLOAT":
        return _let("wide", _from_text(text, "DOUBLE", convention), _from_float("wide", "DOUBLE", "FLOAT"))
    if is_number(wanted):
        return f"coalesce({plain_number(text, wanted, convention)}, {_number(text, wanted, convention)})"
    if is_moment(wanted):
        return _moment(text, wanted, convention)
    if wanted == "TIME":
        clock = f"regexp_extract(lower(trim({text})), '^{_CLOCK}$', {literal(_CLOCK_PARTS)})"
        return _let("part", clock, f"case when part.hours <> '' then time '00:00' + {_time_of_day()} end")
    if wanted == "BOOLEAN":
        return f"try_cast(regexp_replace(trim({text}), '^([01])[.,]0$', '\\1') as boolean)"
    return f"try_cast({text} as {wanted})"


def plain_number(text: str, wanted: str, mark: str | None) -> str:
    """SQL: the number, if it is written the way that programs write it. A short cut that gives null for the rest."""
    if wanted == "DOUBLE" and mark:
        pointed = text if mark == "point" else f"replace(replace({text}, '.', '?'), ',', '.')"
        return f"case when isfinite(try_cast({pointed} as double)) then try_cast({pointed} as double) end"
    if is_decimal(wanted):
        fraction = rf"(\.\d{{0,{_scale(wanted)}}})?" if mark == "point" else ""
        return f"case when regexp_full_match({text}, '-?\\d+{fraction}') then try_cast({text} as {wanted}) end"
    digits = f"try_cast({text} as {'bigint' if wanted in FLOATS else wanted})"
    as_float = f" or {digits}::varchar || '.0' = {text}" if mark == "point" else ""
    return f"case when {digits}::varchar = {text}{as_float} then {digits}::{wanted} end"


def _scale(wanted: str) -> int:
    return int(wanted.rstrip(")").split(",")[1]) if is_decimal(wanted) else 0


def _number(text: str, wanted: str, mark: str | None) -> str:
    point, group = {"point": (r"\.", ","), "comma": (",", r"\."), None: (r"\b\B", " ")}[mark]
    spaces = r"[ '’\x{a0}\x{202f}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:{group}\d{{3}})+|(?:{spaces}\d{{3}})+))"
    shape = rf"\s*[-+−]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d{{1,3}})?\s*"
    bare = f"regexp_replace({text}, {literal(f'{group}|{spaces}|[[:space:]]')}, '', 'g')"
    plain = f"case when regexp_full_match({text}, {literal(shape)}) then translate({bare}, ',−E', '.-e') end"
    if wanted == "DOUBLE":
        return _let("number", f"try_cast({plain} as double)", "case when isfinite(number) then number end")
    parts = rf"regexp_extract({plain}, '^\+?(-?)(\d*)\.?(\d*)e?(.*)$', ['sign', 'whole', 'fraction', 'power'])"
    return _let("part", parts, _exact_number(wanted))


def _exact_number(wanted: str) -> str:
    """Move the decimal point in the text itself, so that no digit passes through a float."""
    power = "coalesce(try_cast(part.power as integer), 0)"
    digits = f"(repeat('0', 1 - {power}) || part.whole || part.fraction || repeat('0', {power}))"
    split = f"(greatest(1 - {power}, 0) + length(part.whole) + {power})"
    whole, fraction = f"'0' || ltrim(left({digits}, {split}), '0')", f"rtrim(substr({digits}, {split} + 1), '0')"
    # Spreadsheets save long ids as 1.23457E+15, without their last digits.
    shortened = f"{power} > length(part.fraction) and {power} >= 11"
    return (
        f"case when length({fraction}) <= {_scale(wanted)} and not ({shortened})"
        f" then try_cast(part.sign || {whole} || '.' || {fraction} as {wanted}) end"
    )


def _moment(text: str, wanted: str, order: str | None) -> str:
    formats = _DAY_FORMATS + {"day first": ["%d-%m-%Y"], "month first": ["%m-%d-%Y"], None: []}[order]
    dashed = r"regexp_replace(regexp_replace(part.day, '[-./, ]+', '-', 'g'), '^(\d{4})(\d\d)(\d\d)$', '\1-\2-\3')"
    offset = (
        "coalesce(try_cast(part.zone_hours as integer), 0) * 60 + coalesce(try_cast(part.zone_minutes as integer), 0)"
    )
    instant = (
        f"try_strptime({dashed}, {literal(formats)}) + {_time_of_day()}"
        f" - to_minutes(({offset}) * if(part.sign = '-', -1, 1))"
    )
    names = ["day", *_CLOCK_PARTS, "sign", "zone_hours", "zone_minutes"]
    parts = f"regexp_extract(lower(trim(translate({text}, chr(8239), ' '))), '{_MOMENT}', {literal(names)})"
    iso = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d{1,%d}0*)?(Z|\+00:00)?)?"
    moment = (
        f"case when regexp_full_match({text}, '{iso % 6}') then try_cast({text} as timestamp)"
        f" else {_let('part', parts, instant)} end"
    )
    if wanted != "TIMESTAMP":
        moment = _let("moment", moment, _round_trip("moment", "TIMESTAMP", wanted))
    if wanted == "TIMESTAMP_NS":
        return f"case when regexp_full_match({text}, '{iso % 9}') then try_cast({text} as {wanted}) else {moment} end"
    return moment


def _time_of_day() -> str:
    hours, minutes, seconds = (f"coalesce(try_cast(part.{name} as bigint), 0)" for name in _CLOCK_PARTS[:3])
    hour = f"if(part.half = '', {hours}, {hours} % 12 + if(part.half = 'pm', 12, 0))"
    return (
        f"case when {hours} <= if(part.half = '', 23, 12) and {minutes} < 60 and {seconds} < 60 then to_microseconds("
        f"(({hour} * 60 + {minutes}) * 60 + {seconds}) * 1000000 + rpad(part.fraction, 6, '0')::bigint) end"
    )
