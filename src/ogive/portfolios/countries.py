"""Country names and ISO 3166 codes, from the Unicode CLDR by way of Babel."""

from functools import cache

import polars as pl

from ogive.portfolios.text import folded

_NOT_COUNTRIES = {"EU", "EZ", "QO", "UN", "XA", "XB", "ZZ"}
_SHORTER = {"HK": "Hong Kong", "MO": "Macao", "MM": "Myanmar", "PS": "Palestine"}
# The databases' own spellings, former names, and the commonest native ones.
_SPELLINGS = {
    "AE": "U Arab Emirates|UAE",
    "AT": "Österreich",
    "BA": "Bosnia & Herceg",
    "BN": "Brunei Darussalam",
    "BR": "Brasil",
    "CD": "Democratic Republic Congo|Democratic Republic of the Congo|Dem Rep Congo|DR Congo"
    "|Democratic Republic of Congo|Zaire",
    "CF": "Cent Afr Republ",
    "CG": "Congo|Rep Congo|Republic of the Congo",
    "CH": "Schweiz|Suisse",
    "CI": "Cote Ivoire|Ivory Coast",
    "CN": "Peoples R China|PR China|P. R. China|People's Republic of China|PRC",
    "CV": "Cabo Verde",
    "CZ": "Czech Republic",
    "DE": "Fed Rep Ger|West Germany|Federal Republic of Germany|Deutschland",
    "DO": "Dominican Rep",
    "ES": "España",
    "FK": "Falkland Islands (Malvinas)",
    "FM": "Federated States of Micronesia",
    "GB": "UK|U.K.|England|Scotland|Wales|Northern Ireland|North Ireland|Great Britain",
    "HK": "Hong Kong SAR",
    "IR": "Islamic Republic of Iran",
    "IT": "Italia",
    "KP": "Democratic People's Republic of Korea",
    "KR": "Korea|Republic of Korea",
    "LA": "Lao PDR|Lao People's Democratic Republic",
    "LY": "Libyan Arab Jamahiriya",
    "MD": "Republic of Moldova",
    "MK": "Macedonia",
    "MO": "Macau",
    "NL": "The Netherlands",
    "PG": "Papua N Guinea",
    "PS": "State of Palestine|Occupied Palestinian Territory",
    "RU": "Russian Federation",
    "SG": "Republic of Singapore",
    "SY": "Syrian Arab Republic",
    "SZ": "Swaziland",
    "TR": "Turkey",
    "TW": "Taiwan ROC|ROC|R.O.C.|Republic of China|Province of China",
    "TZ": "United Republic of Tanzania",
    "US": "USA|U.S.A.|United States of America",
    "VA": "Vatican|Vatican City State|Holy See",
    "VC": "Saint Vincent and the Grenadines",
    "VG": "Virgin Islands (British)",
    "VI": "Virgin Islands (U.S.)",
    "VN": "Viet Nam",
}


def _territories() -> dict[str, str]:
    from babel import Locale

    names = Locale("en").territories.items()
    return {code: name for code, name in names if code.isalpha() and code not in _NOT_COUNTRIES}


@cache
def country_names() -> dict[str, str]:
    """The English name of each code."""
    return _territories() | _SHORTER


@cache
def _spellings() -> dict[str, str]:
    names = [*_territories().items(), *_SHORTER.items()]
    names += [(code, name) for code, some in _SPELLINGS.items() for name in some.split("|")]
    return {name: code for code, name in names}


@cache
def _codes() -> dict[str, str]:
    spellings = pl.DataFrame({"name": list(_spellings()), "code": list(_spellings().values())})
    return dict(spellings.select(_key(folded(pl.col("name"))), "code").iter_rows())


def _key(words: pl.Expr) -> pl.Expr:
    return words.str.replace_all(r"\band\b|\d+| ", "").str.replace("^saint", "st")


def country_code(words: pl.Expr) -> pl.Expr:
    """The code of a folded address part that is a country, with or without a postcode."""
    named = _key(words.str.replace(r"^(?:[a-z]+ )?[\d ]*\busa$", "usa"))
    return named.replace_strict(_codes(), default=None, return_dtype=pl.String)


def ends_with_country(address: str) -> bool:
    return address.rpartition(", ")[2] in _spellings()


def split_at_countries(text: str) -> list[str]:
    """Addresses that were joined by commas, cut after each country."""
    addresses: list[list[str]] = [[]]
    for part in filter(None, text.split(", ")):
        addresses[-1].append(part)
        if part in _spellings():
            # 'Atlanta, Georgia, 30332, United States' is one address.
            if len(addresses) > 1 and all(p[0].isdigit() for p in addresses[-1][:-1]):
                addresses[-2:] = [addresses[-2] + addresses[-1]]
            addresses.append([])
    return [", ".join(parts) for parts in addresses if parts]
